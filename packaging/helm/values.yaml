# docs/guides/deploy.md shows how to install this chart, and how to make the two Secrets that it needs.

# The image that you built from the Dockerfile and pushed, such as registry.example.com/spillway:1. Required.
image: ""
imagePullSecrets: []

replicas: 3

# The Secret with SPILLWAY_COUNTERS, SPILLWAY_DATABASE, SPILLWAY_SECRET_KEY and the variables that the
# configuration names. By default it has the name of the StatefulSet.
secretName: ""

tls:
  # Turn this off only if something in front of the Service ends TLS.
  enabled: true
  # The Secret with the certificate that clients see. By default it is the StatefulSet's name and -tls.
  secretName: ""

# The text of spillway.yaml. Pass your own with --set-file config=spillway.yaml. It goes into a ConfigMap,
# so each key in it must be a ${VARIABLE} from the Secret.
config: |
  version: 1

  models:
    - name: gpt-6-luna
      max_input_tokens: 922000
      max_output_tokens: 128000
      # Per million tokens. Check these against your own price list.
      price: {input: 0.10, cached_input: 0.01, cache_write: 0.125, output: 0.50}

  endpoints:
    - name: openai
      model: gpt-6-luna
      url: https://api.openai.com/v1
      upstream_key: ${OPENAI_API_KEY}

  services:
    - name: chat
      can_query: [everyone]
      destinations: [openai]
      rate_limits:
        user_default: {qpm: 60, tpm: 100000}

  users:
    - name: admin
      api_key: ${SPILLWAY_KEY}

  admins: [user:admin]

# The files that the configuration names, such as a private CA. They go into the same ConfigMap, which holds
# 1 MiB. Pass one with --set-file 'files.ca\.pem=ca.pem'.
files: {}

# The Service that clients call.
service:
  type: LoadBalancer
  port: 443
  annotations: {}
  loadBalancerSourceRanges: []

networkPolicy:
  enabled: true
  # The namespaces whose pods may reach the admin port. With none, only `kubectl port-forward` does.
  adminNamespaces: [monitoring]

# How long a pod that is told to stop serves on, while the load balancer drops it.
preStopSeconds: 10
# How long its running calls may then take to finish. Set it above your longest stream.
drainSeconds: 120

# docs/guides/operations.md says how to size these.
envoyWorkers: 2
requestMemory: 512MiB
resources:
  requests: {cpu: "1", memory: 1Gi}
  limits: {memory: 3Gi}

# Each replica's volume, for ledger rows that wait for the database. Kubernetes refuses a later change of these.
storage:
  size: 5Gi
  className: "" # the cluster's default

# An account that exists, for a cloud's workload identity.
serviceAccountName: ""
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}

# Further flags of `spillway run`, such as --cors-origin=https://app.example.com.
extraArgs: []
extraEnv: []
# For a Secret with the file that an upstream_key_file names, for example.
extraVolumes: []
extraVolumeMounts: []

# Each of the chart's values but config, away from its default.
image: registry.example.com/spillway:2
imagePullSecrets: [{name: registry}]
replicas: 5
secretName: keys
tls: {enabled: false, secretName: site}
files: {notes.txt: "  indented: {{ .Release.Name }}\n"}
service:
  type: LoadBalancer
  port: 80
  annotations: {example.com/internal: "true"}
  loadBalancerSourceRanges: [192.0.2.0/24]
networkPolicy: {enabled: true, adminNamespaces: [operators, "123"]}
preStopSeconds: 30
drainSeconds: 600
envoyWorkers: 1
requestMemory: 1GiB
resources: {limits: {memory: 6Gi}}
storage: {size: 20Gi, className: fast}
serviceAccountName: gateway
podAnnotations: {example.com/note: "a: b"}
podLabels: {team: platform, app.kubernetes.io/name: other}
nodeSelector: {kubernetes.io/os: linux}
tolerations: [{key: dedicated, operator: Exists}]
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: Exists}]}]
extraArgs: ["--cors-origin=https://app.example.com"]
extraEnv: [{name: NO_PROXY, value: .internal}]
extraVolumes: [{name: keys, secret: {secretName: key-files}}]
extraVolumeMounts: [{name: keys, mountPath: /etc/keys, readOnly: true}]

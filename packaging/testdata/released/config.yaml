# The configuration of edge.yaml and sidecar.yaml. Edits apply once Kubernetes has updated the mounted file.
# Keys come from the Secret named spillway, which docs/deploy.md shows how to make.
apiVersion: v1
kind: ConfigMap
metadata:
  name: spillway
data:
  spillway.yaml: |
    version: 1

    endpoints:
      - name: openai
        model: gpt-4.1-mini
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

# The configuration of edge.yaml and sidecar.yaml.
# Rendered from packaging/helm by `make manifests`. See docs/guides/deploy.md.
---
# Edits apply once Kubernetes has updated the mounted file. Keys come from the Secret spillway.
apiVersion: v1
kind: ConfigMap
metadata:
  name: spillway
data:
  spillway.yaml: |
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

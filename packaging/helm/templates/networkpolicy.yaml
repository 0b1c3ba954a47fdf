{{- if .Values.networkPolicy.enabled -}}
# /metrics shows traffic without a key. For spend and budgets, have Prometheus send a viewer's key as its
# `authorization` credentials. Probes and `kubectl port-forward` pass whatever this says.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "spillway.name" . }}
spec:
  podSelector:
    matchLabels:
      {{- include "spillway.selector" . | nindent 6 }}
  ingress:
    - ports: [{port: clients}]
    {{- /* An empty list under from would let everybody in. */}}
    {{- with .Values.networkPolicy.adminNamespaces }}
    - ports: [{port: admin}]
      from:
        {{- range . }}
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: {{ quote . }}}
        {{- end }}
    {{- end }}
{{- end }}

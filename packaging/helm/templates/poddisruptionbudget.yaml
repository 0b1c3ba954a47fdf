apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "spillway.name" . }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "spillway.selector" . | nindent 6 }}

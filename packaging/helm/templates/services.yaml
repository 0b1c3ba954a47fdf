apiVersion: v1
kind: Service
metadata:
  name: {{ include "spillway.name" . }}
  {{- with .Values.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  {{- with .Values.service.loadBalancerSourceRanges }}
  loadBalancerSourceRanges:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  selector:
    {{- include "spillway.selector" . | nindent 4 }}
  ports:
    - {name: {{ ternary "https" "http" .Values.tls.enabled }}, port: {{ int .Values.service.port }}, targetPort: clients}
---
# The admin API, the console and metrics, inside the cluster only.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "spillway.name" . }}-admin
spec:
  clusterIP: None
  selector:
    {{- include "spillway.selector" . | nindent 4 }}
  ports:
    - {name: admin, port: 8401, targetPort: admin}

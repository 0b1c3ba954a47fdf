{{- $files := .Values.files | default dict -}}
{{- if hasKey $files "spillway.yaml" -}}
  {{- fail "files has spillway.yaml; pass that as config" -}}
{{- end -}}
{{- $config := fromYaml .Values.config -}}
{{- with $config.Error -}}
  {{- fail (printf "config is not a YAML mapping; try `spillway check` on it: %s" .) -}}
{{- end -}}
{{- include "spillway.checkConfig" (dict "value" $config "path" "config" "files" $files) -}}
# Edits apply once Kubernetes has updated the mounted file. Keys come from the Secret {{ include "spillway.secretName" . }}.
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "spillway.name" . }}
data:
  {{- merge (dict "spillway.yaml" .Values.config) $files | toYaml | nindent 2 }}

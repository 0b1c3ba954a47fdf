{{/* The StatefulSet's name, from which the others follow. A release named spillway has those of the plain manifests. */}}
{{- define "spillway.name" -}}
  {{- $name := .Release.Name -}}
  {{- if not (contains "spillway" $name) -}}
    {{- $name = printf "%s-spillway" $name -}}
  {{- end -}}
  {{- /* Kubernetes accepts a StatefulSet with a longer name, and then cannot make its pods. */ -}}
  {{- if not (regexMatch "^[a-z][a-z0-9-]{0,51}$" $name) -}}
    {{- fail (printf "choose another release name: %s must start with a letter, and have no dot and at most 52 characters" $name) -}}
  {{- end -}}
  {{- $name -}}
{{- end -}}

{{/* The label that selects the pods. Kubernetes refuses to change a StatefulSet's selector, so it must stay as it is. */}}
{{- define "spillway.selector" -}}
app.kubernetes.io/name: {{ include "spillway.name" . }}
{{- end -}}

{{- define "spillway.secretName" -}}
  {{- .Values.secretName | default (include "spillway.name" .) -}}
{{- end -}}

{{- define "spillway.tlsSecretName" -}}
  {{- .Values.tls.secretName | default (printf "%s-tls" (include "spillway.name" .)) -}}
{{- end -}}

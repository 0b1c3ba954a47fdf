{{/*
Many can read a ConfigMap, so these templates refuse a configuration that has a secret written out.
Their errors name the setting, and never its value.

spillway.refuseSecrets walks the parsed configuration. It takes a dict of value, its path, and the chart's files.
*/}}
{{- define "spillway.refuseSecrets" -}}
  {{- if kindIs "map" .value -}}
    {{- range $key, $item := .value -}}
      {{- include "spillway.refuseSecrets" (dict "value" $item "path" (printf "%s.%s" $.path $key) "files" $.files) -}}
    {{- end -}}
  {{- else if kindIs "slice" .value -}}
    {{- range $index, $item := .value -}}
      {{- include "spillway.refuseSecrets" (dict "value" $item "path" (printf "%s[%d]" $.path $index) "files" $.files) -}}
    {{- end -}}
  {{- else if .value -}}
    {{- include "spillway.refuseSecret" (dict "text" (toString .value) "path" .path "files" .files) -}}
  {{- end -}}
{{- end -}}

{{/* spillway.refuseSecret checks one setting. Its lists follow internal/catalog/secrets.go. */}}
{{- define "spillway.refuseSecret" -}}
  {{- $secretSetting := `\.(upstream_key|api_key|client_secret|device_client_secret|signing_key|webhook_url)$` -}}
  {{- $secretHeader := `(?i)\.headers\.[^.]*(auth|key|token|secret|passw|signature|cookie|credential|jwt)` -}}
  {{- $publicParameter := `(?i)^(api-version|api_version|version|alt|transport)=[\w.-]+$` -}}
  {{- $variable := `(^|[^$])\$\{\w+\}` -}}

  {{- $secrets := list -}}
  {{- if or (regexMatch $secretSetting .path) (regexMatch $secretHeader .path) -}}
    {{- $secrets = list .text -}}
  {{- else if regexMatch `\.(url|urls\[\d+\])$` .path -}}
    {{- range .text | regexFind `\?[^#]*` | trimPrefix "?" | splitList "&" | compact -}}
      {{- if not (regexMatch $publicParameter .) -}}
        {{- $secrets = append $secrets . -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
  {{- range $secrets -}}
    {{- if not (regexMatch $variable .) -}}
      {{- fail (printf "%s would put a secret in a ConfigMap; write ${NAME} in its place, and add NAME to the Secret" $.path) -}}
    {{- end -}}
  {{- end -}}

  {{- if and (hasSuffix ".upstream_key_file" .path) (hasKey .files (clean .text | trimPrefix "/etc/spillway/")) -}}
    {{- fail (printf "%s names one of files, which would put a secret in a ConfigMap; mount a Secret with extraVolumes" .path) -}}
  {{- end -}}
{{- end -}}

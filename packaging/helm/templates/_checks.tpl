{{/*
These templates refuse a configuration that is valid on a machine and wrong in a ConfigMap.

spillway.checkConfig walks the parsed configuration. It takes a dict of value, its path, and the chart's files.
*/}}
{{- define "spillway.checkConfig" -}}
  {{- if kindIs "map" .value -}}
    {{- range $key, $item := .value -}}
      {{- include "spillway.checkConfig" (dict "value" $item "path" (printf "%s.%s" $.path $key) "files" $.files) -}}
    {{- end -}}
  {{- else if kindIs "slice" .value -}}
    {{- range $index, $item := .value -}}
      {{- include "spillway.checkConfig" (dict "value" $item "path" (printf "%s[%d]" $.path $index) "files" $.files) -}}
    {{- end -}}
  {{- else if .value -}}
    {{- $setting := dict "text" (toString .value) "path" .path "files" .files -}}
    {{- include "spillway.refuseSecret" $setting -}}
    {{- include "spillway.checkFile" $setting -}}
  {{- end -}}
{{- end -}}

{{/*
Many can read a ConfigMap, so a setting must not have a secret written out. The error names the setting,
and never its value. The lists follow internal/catalog/secrets.go.
*/}}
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
{{- end -}}

{{/* A file that a setting names beside the configuration must be in the ConfigMap too, which a key file must not be. */}}
{{- define "spillway.checkFile" -}}
  {{- $name := clean .text | trimPrefix "/etc/spillway/" -}}
  {{- $isBeside := not (or (isAbs $name) (contains "${" $name)) -}}
  {{- if and $isBeside (hasSuffix ".upstream_key_file" .path) -}}
    {{- fail (printf "%s would put a secret in a ConfigMap; mount a Secret elsewhere with extraVolumes, and write its full path" .path) -}}
  {{- end -}}
  {{- if and $isBeside (regexMatch `\.(price_list|ca_file)$` .path) (not (hasKey .files $name)) -}}
    {{- $flag := printf "--set-file 'files.%s=%s'" (replace "." `\.` $name) $name -}}
    {{- fail (printf "%s names %s, which the pods would lack; add %s, or mount it with extraVolumes" .path $name $flag) -}}
  {{- end -}}
{{- end -}}

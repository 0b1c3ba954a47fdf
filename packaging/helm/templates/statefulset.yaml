{{- $secret := include "spillway.secretName" . | quote -}}
{{- $secondsToRecord := 20 -}}
apiVersion: apps/v1
kind: StatefulSet # so that ledger rows that wait for the database outlive their pod
metadata:
  name: {{ include "spillway.name" . }}
spec:
  replicas: {{ int .Values.replicas }}
  serviceName: {{ include "spillway.name" . }}-admin
  podManagementPolicy: Parallel
  minReadySeconds: 10
  selector:
    matchLabels:
      {{- include "spillway.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "spillway.selector" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      # preStop, --drain, and time to write the last ledger rows.
      terminationGracePeriodSeconds: {{ add .Values.preStopSeconds .Values.drainSeconds $secondsToRecord }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      {{- range $key, $value := pick .Values "serviceAccountName" "imagePullSecrets" "nodeSelector" "tolerations" "affinity" }}
      {{- if $value }}
      {{- dict $key $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "spillway.selector" . | nindent 14 }}
      containers:
        - name: spillway
          image: {{ required "set image to the one that you built from the Dockerfile and pushed" .Values.image | quote }}
          args:
            - run
            - --config=/etc/spillway/spillway.yaml
            - --data=/var/lib/spillway
            - --listen=0.0.0.0:8443
            {{- if .Values.tls.enabled }}
            - --tls-cert=/etc/tls/tls.crt
            - --tls-key=/etc/tls/tls.key
            {{- end }}
            - --admin=0.0.0.0:8401
            - --envoy-workers={{ int .Values.envoyWorkers }}
            - --request-memory={{ .Values.requestMemory }}
            - --drain={{ int .Values.drainSeconds }}s
            - --log-format=json
            {{- with .Values.extraArgs }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          env:
            # Named one by one, so that a replica that lacks one fails to start instead of running alone.
            {{- range list "SPILLWAY_COUNTERS" "SPILLWAY_DATABASE" "SPILLWAY_SECRET_KEY" }}
            - name: {{ . }}
              valueFrom: {secretKeyRef: {name: {{ $secret }}, key: {{ . }}}}
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          envFrom:
            - secretRef: {name: {{ $secret }}} # the keys that the configuration names
          ports:
            - {name: clients, containerPort: 8443}
            - {name: admin, containerPort: 8401}
          startupProbe:
            httpGet: {port: admin, path: /readyz}
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: {port: admin, path: /readyz}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {port: admin, path: /healthz}
            timeoutSeconds: 5
          lifecycle:
            # SIGTERM closes the listener, so the load balancer must first have dropped this pod.
            preStop:
              sleep: {seconds: {{ int .Values.preStopSeconds }}}
          {{- with .Values.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/spillway, readOnly: true}
            {{- if .Values.tls.enabled }}
            - {name: tls, mountPath: /etc/tls, readOnly: true}
            {{- end }}
            - {name: data, mountPath: /var/lib/spillway}
            - {name: tmp, mountPath: /tmp}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ include "spillway.name" . }}}
        {{- if .Values.tls.enabled }}
        - name: tls
          secret: {secretName: {{ include "spillway.tlsSecretName" . | quote }}, defaultMode: 288} # 0440
        {{- end }}
        - name: tmp
          emptyDir: {medium: Memory, sizeLimit: 16Mi}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ .Values.storage.size }}}

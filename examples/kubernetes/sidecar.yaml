# Spillway and an Envoy beside an application, which calls them on loopback.
# It needs config.yaml and the Secret spillway; see docs/guides/deploy.md.
#
# The containers start in the order written and stop in reverse. So the application has its gateway
# from its first call to its last, and Spillway outlives Envoy and records every call.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: app}
  template:
    metadata:
      labels: {app.kubernetes.io/name: app}
    spec:
      # The application's preStop and its own drain, then --drain, and time to write the last ledger rows.
      terminationGracePeriodSeconds: 90
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532 # Spillway's socket opens only for its own user, so Envoy must be the same
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: bootstrap
          image: registry.example.com/spillway:1
          command:
            - sh
            - -c
            - spillway bootstrap --grpc=unix:/run/spillway/grpc.sock > /run/spillway/envoy.yaml
          securityContext: &confined
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: socket, mountPath: /run/spillway}

        - name: spillway
          restartPolicy: Always
          image: registry.example.com/spillway:1
          args:
            - run
            - --no-envoy
            - --grpc=unix:/run/spillway/grpc.sock
            - --config=/etc/spillway/spillway.yaml
            - --data=/var/lib/spillway
            - --listen=127.0.0.1:8400
            - --admin=0.0.0.0:8401
            - --request-memory=256MiB
            - --drain=5s
            - --log-format=json
          env:
            # Named one by one, so that a replica that lacks one fails to start instead of running alone.
            - name: SPILLWAY_COUNTERS
              valueFrom: {secretKeyRef: {name: spillway, key: SPILLWAY_COUNTERS}}
            - name: SPILLWAY_DATABASE
              valueFrom: {secretKeyRef: {name: spillway, key: SPILLWAY_DATABASE}}
            - name: SPILLWAY_SECRET_KEY
              valueFrom: {secretKeyRef: {name: spillway, key: SPILLWAY_SECRET_KEY}}
          envFrom:
            - secretRef: {name: spillway} # the keys that the configuration names
          ports:
            - {name: spillway-admin, containerPort: 8401}
          startupProbe:
            # Not /readyz: that waits for Envoy, which waits for this probe.
            httpGet: {port: 8401, path: /healthz}
            periodSeconds: 1
            failureThreshold: 300
          readinessProbe:
            httpGet: {port: 8401, path: /readyz}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {port: 8401, path: /healthz}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 1Gi}
          securityContext: *confined
          volumeMounts:
            - {name: socket, mountPath: /run/spillway}
            - {name: config, mountPath: /etc/spillway, readOnly: true}
            - {name: data, mountPath: /var/lib/spillway}
            - {name: tmp, mountPath: /tmp}

        - name: envoy
          restartPolicy: Always
          image: envoyproxy/envoy:v1.40.2
          # When Envoy crashes, it prints the call at hand to standard error, with the provider's key.
          command: [bash, -c, 'exec envoy --log-path /dev/stdout "$@" 2>/dev/null', envoy]
          args:
            - --config-path
            - /run/spillway/envoy.yaml
            - --concurrency
            - "1"
            - --disable-hot-restart
            - --log-level
            - warning
          # A tcpSocket probe would try the pod's address, where Envoy does not listen.
          startupProbe:
            exec:
              command: [bash, -c, ": </dev/tcp/127.0.0.1/8400"]
            periodSeconds: 1
            failureThreshold: 60
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 1Gi}
          securityContext: *confined
          volumeMounts:
            - {name: socket, mountPath: /run/spillway}

      containers:
        # Your application. It must not mount the socket, through which Envoy gets the providers' keys.
        - name: app
          image: registry.example.com/app:1
          env:
            - {name: OPENAI_BASE_URL, value: "http://127.0.0.1:8400/v1"}
            - name: OPENAI_API_KEY # from `spillway keys create`
              valueFrom: {secretKeyRef: {name: app, key: key}}
          ports:
            - {name: http, containerPort: 8080}
          lifecycle:
            # Its callers drop this pod meanwhile. The sidecars get no signal until it has exited.
            preStop:
              sleep: {seconds: 10}
          securityContext: *confined
      volumes:
        - name: socket
          emptyDir: {medium: Memory, sizeLimit: 1Mi}
        - name: config
          configMap: {name: spillway}
        - name: data
          emptyDir: {}
        - name: tmp
          emptyDir: {medium: Memory, sizeLimit: 16Mi}
---
# /metrics shows traffic without a key. For spend and budgets, have Prometheus send a viewer's key as its
# `authorization` credentials. Probes and `kubectl port-forward` pass whatever this says.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: app
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: app}
  ingress:
    - ports: [{port: http}]
    - ports: [{port: 8401}]
      from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}

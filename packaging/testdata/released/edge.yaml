# A fleet behind a load balancer, with TLS. Each replica supervises its own Envoy.
# It needs config.yaml and the Secrets spillway and spillway-tls; see docs/deploy.md.
apiVersion: apps/v1
kind: StatefulSet # so that ledger rows that wait for the database outlive their pod
metadata:
  name: spillway
spec:
  replicas: 3
  serviceName: spillway-admin
  podManagementPolicy: Parallel
  minReadySeconds: 10
  selector:
    matchLabels: {app.kubernetes.io/name: spillway}
  template:
    metadata:
      labels: {app.kubernetes.io/name: spillway}
    spec:
      terminationGracePeriodSeconds: 150 # preStop, --drain, and time to write the last ledger rows
      automountServiceAccountToken: false
      enableServiceLinks: false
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
            matchLabels: {app.kubernetes.io/name: spillway}
      containers:
        - name: spillway
          image: registry.example.com/spillway:1
          args:
            - run
            - --config=/etc/spillway/spillway.yaml
            - --data=/var/lib/spillway
            - --listen=0.0.0.0:8443
            - --tls-cert=/etc/tls/tls.crt
            - --tls-key=/etc/tls/tls.key
            - --admin=0.0.0.0:8401
            - --envoy-workers=2
            - --request-memory=512MiB
            - --drain=120s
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
              sleep: {seconds: 10}
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 3Gi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/spillway, readOnly: true}
            - {name: tls, mountPath: /etc/tls, readOnly: true}
            - {name: data, mountPath: /var/lib/spillway}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          configMap: {name: spillway}
        - name: tls
          secret: {secretName: spillway-tls, defaultMode: 288} # 0440
        - name: tmp
          emptyDir: {medium: Memory, sizeLimit: 16Mi}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 5Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: spillway
spec:
  type: LoadBalancer
  selector: {app.kubernetes.io/name: spillway}
  ports:
    - {name: https, port: 443, targetPort: clients}
---
# The admin API, the console and metrics, inside the cluster only.
apiVersion: v1
kind: Service
metadata:
  name: spillway-admin
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: spillway}
  ports:
    - {name: admin, port: 8401, targetPort: admin}
---
# /metrics needs no key. Probes and `kubectl port-forward` pass whatever this says.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: spillway
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: spillway}
  ingress:
    - ports: [{port: clients}]
    - ports: [{port: admin}]
      from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: spillway
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: spillway}

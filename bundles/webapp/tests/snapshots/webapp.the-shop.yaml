apiVersion: v1
data:
  GREETING: Welcome
kind: ConfigMap
metadata:
  labels:
    app.kubernetes.io/instance: shop
    app.kubernetes.io/name: webapp
  name: shop
  namespace: default
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/instance: shop
    app.kubernetes.io/name: webapp
  name: shop
  namespace: default
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/instance: shop
      app.kubernetes.io/name: webapp
  strategy:
    rollingUpdate:
      maxSurge: 25%
      maxUnavailable: 0
  template:
    metadata:
      annotations:
        checksum/config: f314ab864ffd38e40fbd4324b92ba75de24694c47663033d98ebbebbef5166ed
      labels:
        app.kubernetes.io/instance: shop
        app.kubernetes.io/name: webapp
    spec:
      automountServiceAccountToken: false
      containers:
      - envFrom:
        - configMapRef:
            name: shop
        image: docker.io/nginxinc/nginx-unprivileged:1.27-alpine
        livenessProbe:
          tcpSocket:
            port: http
        name: web
        ports:
        - containerPort: 8080
          name: http
        readinessProbe:
          httpGet:
            path: /
            port: http
          periodSeconds: 5
        resources:
          limits:
            memory: 512Mi
          requests:
            cpu: 50m
            memory: 64Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        startupProbe:
          failureThreshold: 150
          periodSeconds: 2
          tcpSocket:
            port: http
        volumeMounts:
        - mountPath: /tmp
          name: tmp
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            app.kubernetes.io/instance: shop
            app.kubernetes.io/name: webapp
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
      volumes:
      - emptyDir: {}
        name: tmp
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  labels:
    app.kubernetes.io/instance: shop
    app.kubernetes.io/name: webapp
  name: shop
  namespace: default
spec:
  rules:
  - host: shop.example.com
    http:
      paths:
      - backend:
          service:
            name: shop
            port:
              name: http
        path: /
        pathType: Prefix
  tls:
  - hosts:
    - shop.example.com
    secretName: shop-tls
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/instance: shop
    app.kubernetes.io/name: webapp
  name: shop
  namespace: default
spec:
  ports:
  - name: http
    port: 80
    targetPort: http
  selector:
    app.kubernetes.io/instance: shop
    app.kubernetes.io/name: webapp

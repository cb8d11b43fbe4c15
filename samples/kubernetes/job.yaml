# Scans eight nodes, with no operator and no ssh. The image must be built with MPICH.
# Change the image, the volume's claim, the RDMA resource, and the number of nodes in all three places.
apiVersion: v1
kind: Service
metadata:
  name: ddlb
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: ddlb}
---
# MPICH's control port has no authentication, so only the job's own pods may reach its pods.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: ddlb
spec:
  podSelector:
    matchLabels: {app: ddlb}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app: ddlb}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: ddlb
spec:
  completionMode: Indexed
  completions: 8
  parallelism: 8
  backoffLimit: 24 # a restart counts once for each pod
  podReplacementPolicy: Failed
  podFailurePolicy:
    rules: # 1 is a finding and 2 is bad input; a restart would change neither
      - action: FailJob
        onExitCodes: {operator: In, values: [1, 2]}
  template:
    metadata:
      labels: {app: ddlb}
    spec:
      subdomain: ddlb
      restartPolicy: Never
      terminationGracePeriodSeconds: 120
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        fsGroup: 1000
        seccompProfile: {type: RuntimeDefault}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {app: ddlb}
      containers:
        - name: ddlb
          image: ddlb:mpich
          workingDir: /results
          command: [ddlb-pod, ddlb-run, --scan, --resume, -o, scan-$(DDLB_JOB_ID).h5]
          env:
            - {name: DDLB_PODS, value: "8"}
            - {name: DDLB_RANKS_PER_POD, value: "8"}
            - {name: DDLB_FIRST_POD, value: ddlb-0.ddlb}
            - name: DDLB_NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
            - name: DDLB_JOB_ID
              valueFrom:
                fieldRef:
                  fieldPath: metadata.labels['batch.kubernetes.io/controller-uid']
          resources:
            limits:
              nvidia.com/gpu: 8
              rdma/rdma_shared_device_a: 1
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: results, mountPath: /results}
            - {name: shm, mountPath: /dev/shm}
      volumes:
        - name: results
          persistentVolumeClaim: {claimName: ddlb-results}
        - name: shm
          emptyDir: {medium: Memory}

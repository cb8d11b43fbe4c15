# The same scan under Kubeflow's MPI operator, which uses Open MPI and ssh. The image must add an sshd
# that runs as user 1000, as the operator's own base image does, with its settings in ~/.sshd_config.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: ddlb-mpijob
spec:
  podSelector:
    matchLabels: {training.kubeflow.org/job-name: ddlb}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {training.kubeflow.org/job-name: ddlb}
---
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  name: ddlb
spec:
  slotsPerWorker: 8
  sshAuthMountPath: /home/mpiuser/.ssh
  runPolicy: {cleanPodPolicy: Running, backoffLimit: 3}
  mpiReplicaSpecs:
    Launcher:
      replicas: 1
      template:
        spec:
          securityContext: {runAsNonRoot: true, runAsUser: 1000}
          containers:
            - name: launcher
              image: ddlb:sshd
              # ssh passes on none of a pod's variables, so each rank reads its node's name from a file.
              command: [mpirun, --bind-to, none, sh, -c]
              args:
                - DDLB_NODE_NAME=$(cat /tmp/node) exec ddlb-run --scan --resume -o /results/scan.h5
    Worker:
      replicas: 8
      template:
        spec:
          securityContext: {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000}
          affinity:
            podAntiAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                - topologyKey: kubernetes.io/hostname
                  labelSelector:
                    matchLabels:
                      training.kubeflow.org/job-name: ddlb
                      training.kubeflow.org/job-role: worker
          containers:
            - name: worker
              image: ddlb:sshd
              command: [sh, -c]
              args:
                - echo "$DDLB_NODE_NAME" >/tmp/node; exec /usr/sbin/sshd -De -f /home/mpiuser/.sshd_config
              env:
                - name: DDLB_NODE_NAME
                  valueFrom:
                    fieldRef: {fieldPath: spec.nodeName}
              resources:
                limits:
                  nvidia.com/gpu: 8
                  rdma/rdma_shared_device_a: 1
              volumeMounts:
                - {name: results, mountPath: /results}
                - {name: shm, mountPath: /dev/shm}
          volumes:
            - name: results
              persistentVolumeClaim: {claimName: ddlb-results}
            - name: shm
              emptyDir: {medium: Memory}

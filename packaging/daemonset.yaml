# profd on every node. docs/install.md says what each privilege is for.
---
apiVersion: v1
kind: Namespace
metadata:
  name: profd
  labels:
    # The other levels forbid hostPID, host paths and these capabilities.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: profd
  namespace: profd
  labels:
    app.kubernetes.io/name: profd
    app.kubernetes.io/version: 0.2.0
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: profd
  template:
    metadata:
      labels:
        app.kubernetes.io/name: profd
    spec:
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      automountServiceAccountToken: false
      enableServiceLinks: false
      hostPID: true
      containers:
        - name: profd
          # Put the name here under which you have pushed the image.
          image: localhost/profd
          imagePullPolicy: IfNotPresent
          env:
            - name: PROFD_HOST
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          securityContext:
            # Kubernetes gives capabilities to root alone.
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile:
              type: RuntimeDefault
            # The engines' own policies keep a container from reading the host's processes.
            appArmorProfile:
              type: Unconfined
            seLinuxOptions:
              type: spc_t
            capabilities:
              drop: [ALL]
              add:
                - BPF
                - PERFMON
                # For a kernel.perf_event_paranoid above 2, as on Debian, and for some engines' seccomp filters.
                - SYS_ADMIN
                - SYS_PTRACE
                - DAC_READ_SEARCH
                - CHECKPOINT_RESTORE
                - SYSLOG
                # These four let the worker run as a user of its own.
                - SETUID
                - SETGID
                - CHOWN
                - KILL
          resources:
            requests:
              cpu: 50m
              memory: 128Mi
            # Above max-memory and the rings. profd limits its own use of the CPUs.
            limits:
              memory: 1Gi
          readinessProbe:
            exec:
              command: [profctl, status]
            periodSeconds: 30
            timeoutSeconds: 10
          volumeMounts:
            - name: history
              mountPath: /var/lib/profd
            - name: cgroups
              mountPath: /sys/fs/cgroup
              readOnly: true
            - name: socket
              mountPath: /run/profd
            - name: recordings
              mountPath: /tmp
      volumes:
        # Not the package's directory, whose owner is another user.
        - name: history
          hostPath:
            path: /var/lib/profd-pod
            type: DirectoryOrCreate
        - name: cgroups
          hostPath:
            path: /sys/fs/cgroup
            type: Directory
        - name: socket
          emptyDir: {}
        - name: recordings
          emptyDir: {}

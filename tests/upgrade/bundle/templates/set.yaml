apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ name }}-set
spec:
  serviceName: {{ spec.service }}
  selector: {matchLabels: {set: "{{ name }}"}}
  template:
    metadata: {labels: {set: "{{ name }}"}}
    spec: {containers: [{name: main, image: "store:1"}]}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}

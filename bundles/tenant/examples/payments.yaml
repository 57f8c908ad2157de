apiVersion: platform.example.com/v1
kind: Tenant
metadata:
  name: payments
spec:
  quota: {cpu: 8, memory: 16Gi}
  members:
    - {kind: Group, name: payments-leads, role: admin}
    - {kind: Group, name: payments-developers}
    - {kind: Group, name: auditors, role: view}

{% for role, members in spec.members | groupby('role') %}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tenant-{{ role }}
  namespace: {{ name }}
  labels: {{ labels }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  {# The names are spelled out so that the operator's RBAC can allow it to bind these three and no other. #}
  {% if role == 'admin' %}
  name: admin
  {% elif role == 'edit' %}
  name: edit
  {% else %}
  name: view
  {% endif %}
subjects:
  {% for member in members %}
  - apiGroup: rbac.authorization.k8s.io
    kind: {{ member.kind }}
    name: {{ member.name }}
  {% endfor %}
{% endfor %}

{% if spec.extras %}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ name }}-retained
data:
  site: {{ inputs.site.data.name }}
{% endif %}

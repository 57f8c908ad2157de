{% if spec.extras %}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ name }}-extra
data:
  site: {{ inputs.site.data.name }}
{% endif %}

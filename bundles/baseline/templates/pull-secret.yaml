{% if inputs.pullSecret and name != vars.pullSecretNamespace %}
apiVersion: v1
kind: Secret
metadata:
  name: {{ vars.pullSecretName }}
  labels: {{ labels }}
type: {{ inputs.pullSecret.type | default(omit) }}
data: {{ inputs.pullSecret.data | default(omit) }}
{% endif %}

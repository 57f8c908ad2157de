automountServiceAccountToken: false
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  {% if not platformUID %}
  runAsUser: 999
  runAsGroup: 999
  fsGroup: 999
  {% endif %}
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}

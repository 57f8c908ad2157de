{# Each name under which a client can reach a server. #}
{% for host in [service ~ '-rw', service ~ '-ro', '*.' ~ service ~ '-pods'] %}
- {{ host }}
- {{ host }}.{{ metadata.namespace }}
- {{ host }}.{{ metadata.namespace }}.svc
- {{ host }}.{{ metadata.namespace }}.svc.{{ vars.clusterDomain | default('cluster.local') }}
{% endfor %}

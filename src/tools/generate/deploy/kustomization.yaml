{# The CRDs stay out of this, so that `kubectl delete -k` cannot take every resource with it. #}
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [operator.yaml, rbac.yaml]

"""The benchmark's operator in kopf. It renders the same templates as yop does, with Jinja2."""

from pathlib import Path
from typing import Any

import jinja2
import kopf
import kubernetes
import yaml

RESOURCE = ("bench.example.com", "v1", "webapps")
FOLDER = Path(__file__).parent.parent / "yop/bundle/templates"
CHILDREN = jinja2.Template("---\n".join(path.read_text() for path in sorted(FOLDER.iterdir())))

cluster = kubernetes.dynamic.DynamicClient(kubernetes.config.new_client_from_config())
endpoints = {
    "ConfigMap": cluster.resources.get(api_version="v1", kind="ConfigMap"),
    "Service": cluster.resources.get(api_version="v1", kind="Service"),
    "Deployment": cluster.resources.get(api_version="apps/v1", kind="Deployment"),
}


@kopf.on.startup()
def sixteen_workers_and_no_events(settings: kopf.OperatorSettings, **_: Any) -> None:
    settings.execution.max_workers = 16
    settings.posting.enabled = False


@kopf.on.create(*RESOURCE)
@kopf.on.update(*RESOURCE)
def apply_children(body: kopf.Body, patch: kopf.Patch, **_: Any) -> None:
    text = CHILDREN.render(name=body.meta.name, spec=body.spec)
    for child in yaml.load_all(text, Loader=yaml.CSafeLoader):
        kopf.append_owner_reference(child, owner=body)
        endpoints[child["kind"]].server_side_apply(
            body=child, namespace=body.meta.namespace, field_manager="kopf", force_conflicts=True
        )
    patch.status["conditions"] = [{"type": "Ready", "status": "True"}]

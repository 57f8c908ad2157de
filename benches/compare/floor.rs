//! The least that any operator must do: an apply for each child and a status write for each resource, from a bare client.

use std::time::Duration;

use serde_json::{Value, json};

use crate::rig::{API_VERSION, Rig, in_parallel, name, resource};
use crate::support::{api, items, text};

/// It takes the rig, so that its control plane is gone before the next one is timed.
pub fn converge(rig: Rig) -> Duration {
    let (case, authorization) = (&rig.case, format!("Bearer {}", rig.case.token()));
    case.project.write("first.json", resource(0).to_string());
    let first = case.project.run(&case.fill("render first.json -n @ns -o json"));
    let request = |path: String, sort: &str, body: Value| {
        (format!("{}{path}", case.api.url), format!("application/{sort}"), body.to_string())
    };

    let writes_of = |(index, resource): (usize, &Value)| {
        let (name, uid) = (name(index), &resource["metadata"]["uid"]);
        let children: Value = serde_json::from_str(&first.replace(&self::name(0), &name)).unwrap();
        let applies = items(&children["items"]).iter().cloned().map(|mut child| {
            child["metadata"]["ownerReferences"] =
                json!([{"apiVersion": API_VERSION, "kind": "WebApp", "name": name, "uid": uid, "controller": true}]);
            let path = api::path(
                text(&child["apiVersion"]),
                text(&child["kind"]),
                &case.namespace,
                text(&child["metadata"]["name"]),
            );
            request(path + "?fieldManager=floor&force=true", "apply-patch+yaml", child)
        });
        let status = json!({"status": {"conditions": [{"type": "Ready", "status": "True"}]}});
        applies.chain([request(rig.path(&name) + "/status", "merge-patch+json", status)]).collect::<Vec<_>>()
    };
    let resources = case.api.get(&rig.path("")).unwrap();
    let writes: Vec<_> = items(&resources["items"]).iter().enumerate().map(writes_of).collect();
    let send = |(url, sort, body): &(String, String, String)| {
        let request = case.api.agent.patch(url).header("Authorization", &authorization).content_type(sort);
        let mut answer = request.send(body).unwrap();
        let said = answer.body_mut().read_to_string().unwrap();
        assert!(answer.status().is_success(), "{said}");
    };
    rig.converge(|| in_parallel(rig.count, |index| writes[index].iter().for_each(send))).0
}

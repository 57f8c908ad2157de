//! What slow renderings and new keys do to other resources, to the probes and to the Lease.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::rig::{PATIENCE, Rig, name, settle};
use crate::support::operator::Operator;
use crate::support::{text, until};
use crate::{Column, millis, print_table};

/// Resources that are quick to render. They drift in turn, and so seldom each that it counts as no fight.
const NEIGHBOURS: usize = 150;
/// More than there are reconciles at once.
const KEYS: usize = 20;
const RENEWAL: Duration = Duration::from_millis(200);

const CONFIG: &str = r#"apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}}
data:
  GREETING: {{ .Values.greeting }}
  {{- if .Values.rounds }}
  {{- $sum := "" }}
  {{- range until (int .Values.rounds) }}{{ $sum = dict "sum" $sum | toYaml | fromYaml | toJson | sha256sum }}{{ end }}
  SUM: {{ $sum | quote }}
  {{- end }}
  {{- if .Values.key }}
  KEY: {{ genPrivateKey "rsa" | sha256sum | quote }}
  {{- end }}
"#;

pub fn neighbours() {
    let rig = Rig::of("helm", NEIGHBOURS + 1 + KEYS);
    let project = &rig.case.project;
    ["deployment", "service"].iter().for_each(|name| project.remove(&format!("chart/templates/{name}.yaml")));
    project.write("chart/templates/config.yaml", CONFIG);
    let flags = format!("--leader-elect --leader-elect-retry-period {}ms", RENEWAL.as_millis());
    let (_, operator) = rig.converge(|| rig.yop_with(&flags));
    settle(&operator, PATIENCE);

    let has = |index, key: &str| rig.case.get(&format!("ConfigMap/{}", name(index)))["data"][key].is_string();
    let at_rest = delays(&rig, &operator, "Nothing else", || std::thread::sleep(Duration::from_secs(5)));
    let rendering = delays(&rig, &operator, "A slow rendering", || {
        rig.extend(NEIGHBOURS, json!({"rounds": 60_000}));
        until("the rendering", || has(NEIGHBOURS, "SUM"));
    });
    let keys = delays(&rig, &operator, &format!("{KEYS} new RSA keys"), || {
        let indexes = NEIGHBOURS + 1..=NEIGHBOURS + KEYS;
        indexes.clone().for_each(|index| rig.extend(index, json!({"key": true})));
        indexes.for_each(|index| {
            while !has(index, "KEY") {
                std::thread::sleep(Duration::from_millis(200));
            }
        });
    });
    print_table(&[at_rest, rendering, keys]);
}

/// The longest waits for as long as `work` takes.
fn delays(rig: &Rig, operator: &Operator, heading: &str, work: impl FnOnce()) -> Column {
    let is_over = AtomicBool::new(false);
    let longest = |measure: &dyn Fn(usize) -> Duration| {
        let paced = |n| (measure(n), std::thread::sleep(Duration::from_millis(50))).0;
        (0..).take_while(|_| !is_over.load(Ordering::Relaxed)).map(paced).max().unwrap_or_default()
    };
    let probe = |_| {
        let started = Instant::now();
        assert_eq!(operator.http("/healthz").0, 200);
        started.elapsed()
    };
    let (opened, leases) = (Instant::now(), rig.watch(&rig.case.path("Lease/@ns-system/"), ""));
    let (time, repair, probe) = std::thread::scope(|scope| {
        let repairs = scope.spawn(|| longest(&|n| rig.drift(n % NEIGHBOURS).unwrap_or(Duration::from_secs(60))));
        let probes = scope.spawn(|| longest(&probe));
        let started = Instant::now();
        work();
        is_over.store(true, Ordering::Relaxed);
        (started.elapsed(), repairs.join().unwrap(), probes.join().unwrap())
    });
    std::thread::sleep(RENEWAL * 2);
    let is_operators = |(_, lease): &(Instant, Value)| text(&lease["metadata"]["name"]).starts_with("yop");
    let renewals = Vec::from_iter([opened].into_iter().chain(leases.try_iter().filter(is_operators).map(|(at, _)| at)));
    let gap = renewals.windows(2).map(|pair| pair[1] - pair[0]).max().expect("the Lease is renewed");
    let cells = vec![
        ("It takes", millis(time)),
        ("The slowest drift repair of another resource", millis(repair)),
        ("The slowest probe", millis(probe)),
        ("The latest renewal of the Lease is late by", millis(gap.saturating_sub(RENEWAL))),
    ];
    (heading.to_owned(), cells)
}

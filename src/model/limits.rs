//! Every bound on input, in one place. `docs/limits.md` states them for users.

/// Bytes in one file of a project, or in one file given on the command line.
pub const FILE_BYTES: usize = 16 << 20;
/// Levels of maps and lists in one document or one template value.
pub const NESTING: usize = 100;
/// Bytes that aliases may add to one YAML file.
pub const ALIAS_BYTES: usize = 16 << 20;
/// minijinja's units of work for one template, its helpers included.
pub const FUEL: u64 = 2_000_000;
/// Bytes that one template may produce, and that one value in it may hold.
pub const OUTPUT_BYTES: usize = 16 << 20;
/// `elif`s of one `if`, or operators and filters in one expression.
pub const CHAIN: usize = 1_000;
/// Maps and lists in one YAML file or one spec. Each takes far more memory than its text.
pub const COLLECTIONS: usize = 200_000;
/// Keys and plain values in one YAML file. That is more than a resource in etcd can have.
pub const SCALARS: usize = 800_000;
/// Depth of `render()` calls.
pub const HELPER_DEPTH: usize = 16;
/// Children of one resource. Their records must fit in its status, and etcd stores 1.5 MiB.
pub const CHILDREN: usize = 2_500;
/// Resources above one resource, each a child of the last. Without this, a kind that renders itself would never end.
pub const RESOURCE_DEPTH: usize = 8;
/// Bytes that etcd stores for one object, unless it is set otherwise.
pub const ETCD_BYTES: usize = 3 << 19;
/// Bytes of a resource with its status. The server adds `managedFields`.
pub const RESOURCE_BYTES: usize = ETCD_BYTES - (32 << 10);
/// Characters in one JSONPath.
pub const PATH_CHARS: usize = 1_024;
/// Levels of brackets and parentheses in one JSONPath. Its parser takes time exponential in this.
pub const PATH_NESTING: usize = 6;
/// Characters in one query of `json_query`. Its parser recurses for each.
pub const QUERY_CHARS: usize = 512;
/// Characters in one regular expression.
pub const REGEX_CHARS: usize = 4_096;
/// Groups that one regular expression captures. A search takes memory in step with this times its size.
pub const REGEX_GROUPS: usize = 100;
/// Bytes of one compiled regular expression.
pub const REGEX_BYTES: usize = 1 << 20;
/// Different regular expressions that one template may use, if it spends its fuel on nothing else.
pub const REGEXES: u64 = 100;
/// Spaces for each level in `tojson`.
pub const JSON_INDENT: u32 = 16;
/// Fields in one schema once its named types are written out, which can double it with each type.
pub const SCHEMA_FIELDS: usize = 20_000;
/// Bytes in one CEL rule.
pub const CEL_BYTES: usize = 4_096;
/// Levels of brackets in one CEL rule.
pub const CEL_NESTING: usize = 16;
/// Characters in one generated secret.
pub const SECRET_CHARS: usize = 4_096;
/// Bytes of a termination message. The kubelet cuts a longer one without notice.
pub const RESULT_BYTES: usize = 4 << 10;
/// Seconds that a certificate must at least last. It is renewed after two thirds of them.
pub const CERTIFICATE_SECONDS: u64 = 3;
/// Characters in one message in status, an event or a log.
pub const MESSAGE_CHARS: usize = 1_000;
/// Characters in the message of one entry of `status.children`, of which there may be thousands.
pub const CHILD_MESSAGE_CHARS: usize = 240;

/// Units of work for one rendering of a chart. One is an operation, an item of a list, or some bytes of text.
pub const CHART_FUEL: u64 = 10_000_000;
/// Levels of `if`, `range`, `with` and parentheses in one file of a chart.
pub const CHART_NESTING: usize = 100;
/// Variables in scope at one place in a chart.
pub const CHART_VARIABLES: usize = 1_000;
/// Levels in a chart's value that is printed, compared or merged. One from a file has at most half as many.
pub const VALUE_DEPTH: usize = 2 * NESTING;
/// Calls of `include`, `template` and `tpl` that are under way at once, with the blocks and parentheses around them.
pub const CHART_DEPTH: usize = 10_000;
/// Calls of `include` with one name that are under way at once. This is Helm's own limit.
pub const INCLUDE_DEPTH: usize = 1_001;
/// Bytes in one file of a chart. This is Helm's own limit.
pub const CHART_FILE_BYTES: usize = 5 << 20;
/// Bytes in a chart with its subcharts, once unpacked.
pub const CHART_BYTES: usize = 100 << 20;
/// Files in a chart with its subcharts.
pub const CHART_FILES: usize = 50_000;
/// Rules in one `.helmignore`.
pub const IGNORE_RULES: usize = 1_000;
/// Files that one values.schema.json is made of, with those that it refers to.
pub const SCHEMA_FILES: usize = 200;
/// Subschemas that are under way at once while values are checked.
pub const SCHEMA_DEPTH: usize = 1_000;
/// Levels of subcharts.
pub const SUBCHART_DEPTH: usize = 16;
/// Subcharts of one chart at any depth, with each alias counted.
pub const SUBCHARTS: usize = 1_000;
/// Bytes in one revision of a release that Helm has stored, once unzipped.
pub const RELEASE_BYTES: u64 = 32 << 20;
/// Renderings of a chart in which its `lookup`s must come to rest.
pub const LOOKUP_ROUNDS: usize = 5;
/// Different calls of `lookup` in one rendering. Each is watched.
pub const LOOKUPS: usize = 200;
/// Random values that one rendering of a chart may draw.
pub const DRAWS: usize = 2_000;
/// Keys, certificates and bcrypt hashes among those. Each takes up to seconds.
pub const SLOW_DRAWS: usize = 64;
/// Bytes that are stored of one chart's random values, for one resource.
pub const DRAW_BYTES: usize = 512 << 10;

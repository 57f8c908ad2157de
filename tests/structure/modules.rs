//! Reads the crate's source, and finds out which file uses what.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use syn::visit::{self, Visit};
use syn::{Item, UseTree};

/// The names from the crate's root, or from another crate's name, down to a module or an item.
pub type Name = Vec<String>;

#[derive(Default)]
pub struct Module {
    /// Every path that it imports or spells out, as written. Its tests are left out.
    paths: BTreeSet<Name>,
    /// What its `use` lines bring in, by the name that it goes by there.
    imports: BTreeMap<String, Name>,
}

pub struct Crate(pub BTreeMap<Name, Module>);

impl Crate {
    /// `read` gives the text of a file by its path inside `src`.
    pub fn parse(read: &dyn Fn(&str) -> Option<String>) -> Self {
        let mut modules = BTreeMap::new();
        let mut pending = vec![(vec!["crate".to_owned()], read("lib.rs").unwrap())];
        while let Some((name, text)) = pending.pop() {
            let file = syn::parse_file(&text).unwrap();
            for item in &file.items {
                if let Item::Mod(inner) = item
                    && inner.content.is_none()
                    && !is_for_tests(&inner.attrs)
                {
                    let inner = [&name[..], &[inner.ident.to_string()]].concat();
                    let stem = inner[1..].join("/");
                    let text = read(&format!("{stem}.rs")).or_else(|| read(&format!("{stem}/mod.rs")));
                    pending.push((inner, text.unwrap()));
                }
            }
            let mut module = Module::default();
            module.visit_file(&file);
            modules.insert(name, module);
        }
        Self(modules)
    }

    pub fn on_disk() -> Self {
        Self::parse(&|file| fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(file)).ok())
    }

    /// The full name of all that a module uses. Imports and re-exports are followed to where the item is defined.
    pub fn uses(&self, module: &Name) -> BTreeSet<Name> {
        self.0[module].paths.iter().map(|path| self.resolve(module, path)).collect()
    }

    /// The other modules that a module uses something of.
    pub fn dependencies(&self, module: &Name) -> BTreeSet<Name> {
        let owner = |name: Name| {
            (1..=name.len()).rev().map(|end| name[..end].to_vec()).find(|start| self.0.contains_key(start))
        };
        self.uses(module).into_iter().filter_map(owner).filter(|other| other != module).collect()
    }

    fn resolve(&self, module: &Name, path: &[String]) -> Name {
        let mut here = module.clone();
        for (at, segment) in path.iter().enumerate() {
            let inner = [&here[..], std::slice::from_ref(segment)].concat();
            let is_last = at + 1 == path.len();
            // After `use plan::plan`, the name is the function at the end of a path, and the module elsewhere.
            let import = self.0[&here]
                .imports
                .get(segment)
                .filter(|import| import[0] != *segment || (is_last && import.len() > 1));
            match (segment.as_str(), import) {
                ("crate", _) => here.truncate(1),
                ("super", _) => here.truncate(here.len() - 1),
                ("self", _) => {}
                (_, Some(import)) => return self.resolve(&here, &[import, &path[at + 1..]].concat()),
                _ if self.0.contains_key(&inner) => here = inner,
                _ if at == 0 => return path.to_vec(),
                _ => return [&here[..], &path[at..]].concat(),
            }
        }
        here
    }
}

fn is_for_tests(attributes: &[syn::Attribute]) -> bool {
    attributes.iter().any(|attribute| {
        attribute.meta.require_list().is_ok_and(|list| list.path.is_ident("cfg") && list.tokens.to_string() == "test")
    })
}

impl Module {
    fn add_import(&mut self, mut prefix: Name, tree: &UseTree, is_export: bool) {
        let (ident, alias) = match tree {
            UseTree::Path(path) => {
                prefix.push(path.ident.to_string());
                return self.add_import(prefix, &path.tree, is_export);
            }
            UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.add_import(prefix.clone(), tree, is_export));
            }
            UseTree::Glob(_) => return self.paths.extend([prefix]),
            UseTree::Name(name) => (&name.ident, None),
            UseTree::Rename(rename) => (&rename.ident, Some(rename.rename.to_string())),
        };
        if ident != "self" {
            prefix.push(ident.to_string());
        }
        // A file that only hands a name on does not depend on it.
        if !is_export {
            self.paths.insert(prefix.clone());
        }
        self.imports.insert(alias.unwrap_or_else(|| prefix[prefix.len() - 1].clone()), prefix);
    }
}

impl Visit<'_> for Module {
    fn visit_item_mod(&mut self, module: &syn::ItemMod) {
        if !is_for_tests(&module.attrs) {
            visit::visit_item_mod(self, module);
        }
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_import(Vec::new(), &item.tree, !matches!(item.vis, syn::Visibility::Inherited));
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.paths.insert(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    /// `pub(super)` uses nothing.
    fn visit_vis_restricted(&mut self, _: &syn::VisRestricted) {}

    /// A macro's arguments are only tokens, so the paths in them are found in their text.
    fn visit_macro(&mut self, call: &syn::Macro) {
        let text = call.tokens.to_string().replace(" :: ", "::");
        let words = text.split(|c: char| !c.is_alphanumeric() && !"_:".contains(c));
        self.paths
            .extend(words.filter(|word| word.contains("::")).map(|path| path.split("::").map(String::from).collect()));
        visit::visit_macro(self, call);
    }
}

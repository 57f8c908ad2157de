//! What is kept only to save work. A shelf holds so many bytes, and makes room by dropping what was used longest ago.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::rc::Rc;

/// Clones are the same shelf.
#[derive(Clone)]
pub struct Shelf(Rc<RefCell<Contents>>);

struct Contents {
    capacity: usize,
    used: usize,
    /// Each thing with its size, by when it was last used.
    things: BTreeMap<u64, (Box<dyn Any>, usize)>,
    clock: u64,
}

/// The way to a thing on a shelf, which may have dropped it since. Dropping this drops the thing too.
pub struct Shelved<T> {
    shelf: Shelf,
    last_use: Cell<u64>,
    thing: PhantomData<T>,
}

impl Contents {
    fn add(&mut self, thing: Box<dyn Any>, bytes: usize) -> u64 {
        self.clock += 1;
        self.used += bytes;
        self.things.insert(self.clock, (thing, bytes));
        self.clock
    }

    fn remove(&mut self, last_use: u64) -> Option<(Box<dyn Any>, usize)> {
        self.things.remove(&last_use).inspect(|(_, bytes)| self.used -= bytes)
    }
}

impl Shelf {
    pub fn new(capacity: usize) -> Self {
        Self(Rc::new(RefCell::new(Contents { capacity, used: 0, things: BTreeMap::new(), clock: 0 })))
    }

    pub fn capacity(&self) -> usize {
        self.0.borrow().capacity
    }

    /// `None` if the thing is larger than the whole shelf. It must not hold a [`Shelved`] itself.
    pub fn put<T: 'static>(&self, thing: T, bytes: usize) -> Option<Shelved<T>> {
        let mut contents = self.0.borrow_mut();
        let room_for_others = contents.capacity.checked_sub(bytes)?;
        while contents.used > room_for_others {
            let oldest = *contents.things.keys().next()?;
            contents.remove(oldest);
        }
        let last_use = contents.add(Box::new(thing), bytes).into();
        Some(Shelved { shelf: self.clone(), last_use, thing: PhantomData })
    }
}

impl<T: 'static> Shelved<T> {
    pub fn get(&self) -> Option<T>
    where
        T: Clone,
    {
        let mut contents = self.shelf.0.borrow_mut();
        let (thing, bytes) = contents.remove(self.last_use.get())?;
        let copy = thing.downcast_ref().cloned();
        self.last_use.set(contents.add(thing, bytes));
        copy
    }

    pub fn take(self) -> Option<T> {
        let (thing, _) = self.shelf.0.borrow_mut().remove(self.last_use.get())?;
        Some(*thing.downcast().ok()?)
    }
}

impl<T> Drop for Shelved<T> {
    fn drop(&mut self) {
        self.shelf.0.borrow_mut().remove(self.last_use.get());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_was_used_longest_ago_makes_room_and_what_is_too_large_drops_nothing() {
        let shelf = Shelf::new(10);
        let [a, b] = ['a', 'b'].map(|thing| shelf.put(thing, 4).unwrap());
        a.get();
        assert!(shelf.put('x', 11).is_none());
        let c = shelf.put('c', 4).unwrap();
        assert_eq!([a.get(), b.get(), c.get()], [Some('a'), None, Some('c')]);
    }

    #[test]
    fn what_is_taken_or_let_go_frees_its_room() {
        let shelf = Shelf::new(10);
        let [a, b, c] = ['a', 'b', 'c'].map(|thing| shelf.put(thing, 3).unwrap());
        assert_eq!(b.take(), Some('b'));
        drop(c);
        let _d = shelf.put('d', 7);
        assert_eq!(a.get(), Some('a'));
    }
}

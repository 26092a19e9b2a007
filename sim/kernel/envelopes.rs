//! Messages of any type, in boxes that are used again: a new box for each costs a tenth of a run.

use super::Message;
use std::{
    any::{Any, TypeId},
    fmt::Display,
};

/// What the network needs to know of a [`Message`].
pub(super) trait Contents: Display {
    fn kind(&self) -> &'static str;
    fn is_routine(&self) -> bool;
}

impl<M: Message> Contents for M {
    fn kind(&self) -> &'static str {
        Message::kind(self)
    }

    fn is_routine(&self) -> bool {
        Message::is_routine(self)
    }
}

/// An `Option` of some message type.
trait Sleeve: Any {
    fn contents(&self) -> &dyn Contents;
    fn duplicate(&self) -> Box<dyn Sleeve>;
}

impl<M: Message> Sleeve for Option<M> {
    fn contents(&self) -> &dyn Contents {
        self.as_ref().expect("a sealed envelope is full")
    }

    fn duplicate(&self) -> Box<dyn Sleeve> {
        Box::new(self.clone())
    }
}

/// Numbers the message types of a run, in order of first use.
#[derive(Clone, Copy)]
pub(super) struct Shape(u32);

impl Shape {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

pub(super) struct Envelope {
    pub shape: Shape,
    sleeve: Box<dyn Sleeve>,
}

impl Envelope {
    pub fn contents(&self) -> &dyn Contents {
        self.sleeve.contents()
    }

    pub fn duplicate(&self) -> Self {
        Self { shape: self.shape, sleeve: self.sleeve.duplicate() }
    }

    #[inline]
    fn inside<M: Message>(&mut self) -> Option<&mut Option<M>> {
        (&mut *self.sleeve as &mut dyn Any).downcast_mut()
    }
}

/// For each shape, its type and its empty sleeves.
#[derive(Default)]
pub(super) struct Envelopes(Vec<(TypeId, Vec<Box<dyn Sleeve>>)>);

impl Envelopes {
    #[inline]
    pub fn shape<M: Message>(&mut self) -> Shape {
        let known = self.0.iter().position(|(known, _)| *known == TypeId::of::<M>());
        Shape(known.unwrap_or_else(|| self.add_shape(TypeId::of::<M>())) as u32)
    }

    #[cold]
    fn add_shape(&mut self, kind: TypeId) -> usize {
        self.0.push((kind, Vec::new()));
        self.0.len() - 1
    }

    #[inline]
    pub fn seal<M: Message>(&mut self, message: M) -> Envelope {
        let shape = self.shape::<M>();
        let sleeve = self.0[shape.index()].1.pop().unwrap_or_else(|| Box::new(None::<M>));
        let mut envelope = Envelope { shape, sleeve };
        *envelope.inside().expect("a shape has one type") = Some(message);
        envelope
    }

    /// None if it holds a message of another type.
    #[inline]
    pub fn open<M: Message>(&mut self, mut envelope: Envelope) -> Option<M> {
        let message = envelope.inside()?.take();
        self.0[envelope.shape.index()].1.push(envelope.sleeve);
        message
    }
}

//! Places in a figure, in pixels from its top left corner.

pub(crate) type Point = (f64, f64);

#[derive(Clone, Copy)]
pub(crate) struct Area {
    pub left: f64,
    pub top: f64,
    pub width: f64,
    pub height: f64,
}

impl Area {
    pub fn new(left: f64, top: f64, width: f64, height: f64) -> Self {
        Self { left, top, width, height }
    }

    pub fn right(&self) -> f64 {
        self.left + self.width
    }

    pub fn bottom(&self) -> f64 {
        self.top + self.height
    }

    pub fn centre(&self) -> Point {
        (self.left + self.width / 2.0, self.top + self.height / 2.0)
    }

    /// What is left after taking this much from the left, top, right and bottom.
    pub fn inset(&self, [left, top, right, bottom]: [f64; 4]) -> Self {
        let (width, height) = (self.width - left - right, self.height - top - bottom);
        Self::new(self.left + left, self.top + top, width.max(0.0), height.max(0.0))
    }

    pub fn grown(&self, across: f64, down: f64) -> Self {
        self.inset([-across, -down, -across, -down])
    }

    pub fn meets(&self, other: &Self) -> bool {
        self.left < other.right()
            && other.left < self.right()
            && self.top < other.bottom()
            && other.top < self.bottom()
    }
}

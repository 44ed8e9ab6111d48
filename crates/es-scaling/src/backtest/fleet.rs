use std::collections::VecDeque;

use crate::policy::Size;

/// The size that serves, and the sizes that are on their way.
pub(super) struct Fleet {
    serving: Size,
    /// From which minute each will serve, in rising order.
    arrivals: VecDeque<(usize, Size)>,
    delay: usize,
}

impl Fleet {
    pub fn new(serving: Size, delay: usize) -> Self {
        Self { serving, arrivals: VecDeque::new(), delay }
    }

    pub fn asked(&self) -> &Size {
        self.arrivals.back().map_or(&self.serving, |(_, size)| size)
    }

    pub fn serving(&self) -> &Size {
        &self.serving
    }

    pub fn advance_to(&mut self, minute: usize) {
        while let Some((_, size)) = self.arrivals.pop_front_if(|(due, _)| *due <= minute) {
            self.serving = size;
        }
    }

    /// Added nodes and replicas take time. A shrink is at once, and takes the newest nodes first,
    /// as a StatefulSet does.
    pub fn resize(&mut self, size: Size, minute: usize) {
        let asked = self.asked();
        let adds_replicas = size.replicas.iter().zip(&asked.replicas).any(|(to, from)| to > from);
        if size.nodes > asked.nodes || (size.nodes == asked.nodes && adds_replicas) {
            self.arrivals.push_back((minute + self.delay, size));
            return self.advance_to(minute);
        }
        let coming = self.arrivals.iter_mut().map(|(_, coming)| coming);
        for larger in coming.chain([&mut self.serving]).filter(|it| it.nodes >= size.nodes) {
            larger.clone_from(&size);
        }
    }
}

//! The reconciler, its writes and the waker's server, on an API server in memory and real sockets.

mod site;
mod waker;
mod writes;

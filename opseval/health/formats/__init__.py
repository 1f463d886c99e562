"""Wire formats as pure code: no world, no sockets."""

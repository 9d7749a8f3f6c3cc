sources += files('engine.c', 'inside.c', 'orders.c', 'placing.c', 'probes.c', 'session.c')

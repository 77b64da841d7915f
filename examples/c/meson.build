project('server', 'c', meson_version: '>=0.55')

semaphores_kind = get_option('semaphores')
subdir('semaphores')

executable('server', 'server.c', dependencies: sema_dep)

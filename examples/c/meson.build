project('handoff', 'c', meson_version: '>=0.55')

semaphores_kind = get_option('semaphores')
subdir('semaphores')

executable('handoff', 'handoff.c', dependencies: semaphores_dep)

project('handoff', 'c', meson_version: '>=0.55')

subdir('semaphores')

executable('handoff', 'handoff.c', dependencies: semaphores_dep)

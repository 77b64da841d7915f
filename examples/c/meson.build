project('handoff', 'c', meson_version: '>=0.55')

# Where semaconf can run its probes, its choice outranks that of semaphores.h.
choice = []
semaconf = find_program('semaconf', native: true, required: false)
if semaconf.found() and meson.can_run_host_binaries()
  probed = run_command(semaconf, 'probe', '--format', 'header', check: false, env: {
    'CC': ' '.join(meson.get_compiler('c').cmd_array()),
    'CFLAGS': ' '.join(get_option('c_args')),
    'LDFLAGS': ' '.join(get_option('c_link_args')),
  })
  if probed.returncode() != 0
    warning(probed.stderr())
  endif
  foreach word : probed.stdout().split()
    choice += word.startswith('USE_') ? ['-D' + word] : []
  endforeach
endif

executable('handoff', 'handoff.c', c_args: choice, dependencies: dependency('threads'))

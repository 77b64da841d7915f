# This folder chooses a kind of process-shared semaphore, by building and
# running probe.c. It needs Meson 0.55. In your own meson.build:
#
#     subdir('semaphores')
#     executable('app', 'app.c', dependencies: semaphores_dep)
#
# To insist on a kind, put  semaphores = 'KIND'  under [properties] in a native
# or cross file.

add_languages('c', native: false)
semaconf_cc = meson.get_compiler('c')
semaconf_probe = files('probe.c')
semaconf_include = include_directories('.')
semaconf_macros = {
  'unnamed': 'USE_UNNAMED_POSIX_SEMAPHORES',
  'named': 'USE_NAMED_POSIX_SEMAPHORES',
  'sysv': 'USE_SYSV_SEMAPHORES',
  'win32': 'USE_WIN32_SEMAPHORES',
}

# Meson keeps an answer for as long as the code is the same, so the header's digest is part of the code.
semaconf_plan = semaconf_cc.get_define(
  'SEMAPHORE_PLAN',
  prefix: '#include "semaphores.h" /* @0@ */'.format(import('fs').hash('semaphores.h', 'sha1')),
  include_directories: semaconf_include,
).strip('"').split(':')
semaconf_kinds = meson.get_external_property('semaphores', '').split()
if semaconf_kinds.length() == 0
  semaconf_kinds = semaconf_plan[0].split()
endif

semaconf_evidence = ''
semaconf_why = []
foreach semaconf_kind : semaconf_kinds
  if semaconf_kind not in semaconf_macros
    error('Unknown kind of semaphore "@0@"; the kinds are unnamed, sysv, named and win32'.format(semaconf_kind))
  endif
  semaconf_define = '-D@0@=1'.format(semaconf_macros[semaconf_kind])
  semaconf_usual = semaconf_kind.endswith('named') ? semaconf_plan[2].split() : []

  semaconf_links = false
  semaconf_report = ''
  foreach semaconf_libs : [semaconf_usual, ['-pthread'], ['-lrt'], ['-pthread', '-lrt']]
    # Warnings are off, as the project's are about its own sources.
    semaconf_args = ['-w', semaconf_define] + semaconf_libs
    if meson.can_run_host_binaries()
      semaconf_run = semaconf_cc.run(semaconf_probe, args: semaconf_args)
      semaconf_report = semaconf_run.compiled() ? semaconf_run.stdout() : ''
    endif
    # Meson says "not compiled" of a program that it could not start, too.
    if semaconf_report != '' or semaconf_cc.links(semaconf_probe, args: semaconf_args)
      semaconf_links = true
      break
    endif
  endforeach

  semaconf_cause = 'it did not run'
  if semaconf_report.contains('semaconf-probe cause "')
    semaconf_cause = semaconf_report.split('semaconf-probe cause "')[1].split('"')[0]
  endif
  if not semaconf_links
    semaconf_answer = 'no (it does not link)'
  elif semaconf_report.contains('semaconf-probe verdict "works"')
    semaconf_answer = 'yes'
    semaconf_evidence = semaconf_report.contains('semaconf-probe emulator ') ? 'emulated' : 'probed'
  elif semaconf_report.contains('verdict "unsupported"') or semaconf_report.contains('verdict "broken"')
    semaconf_answer = 'no (@0@)'.format(semaconf_cause)
  elif semaconf_kind in semaconf_plan[1].split()
    semaconf_answer = 'cannot tell (@0@), and it is expected to fail'.format(semaconf_cause)
  else
    semaconf_answer = 'cannot tell (@0@)'.format(semaconf_cause)
    semaconf_evidence = 'assumed'
  endif
  message('Checking whether @0@ semaphores work: @1@'.format(semaconf_kind, semaconf_answer))
  semaconf_why += semaconf_kind + ': ' + semaconf_answer
  if semaconf_evidence != ''
    break
  endif
endforeach

if semaconf_evidence == ''
  error('No kind of semaphore that is allowed works here: ' + '; '.join(semaconf_why))
endif
message('Semaphores: @0@ (@1@)'.format(semaconf_kind, semaconf_evidence))

semaphores_dep = declare_dependency(
  compile_args: semaconf_define,
  link_args: semaconf_libs,
  include_directories: semaconf_include,
)

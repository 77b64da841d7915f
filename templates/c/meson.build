# This folder chooses a kind of process-shared semaphore, by building and
# running probe.c. It needs Meson 0.55. In your own meson.build:
#
#     semaphores_kind = get_option('semaphores')  # if you offer that option
#     subdir('semaphores')
#     executable('app', 'app.c', dependencies: sema_dep)
#
# That gives the calls in sema.h. For only the choice, depend on semaphores_dep.
# It sets SEMAPHORE_KIND, SEMAPHORE_EVIDENCE and SEMAPHORE_LIBS. A library can
# install SEMAPHORE_HEADERS.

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

# Copying a file has Meson configure again when it changes. Meson keeps an answer
# for as long as the flags are the same, so the files' digests are among the flags.
semaconf_digest = '-DSEMACONF_DIGEST='
foreach semaconf_name : ['probe.c', 'sema.h', 'sema_impl.c', 'semaphores.h', 'semaphores_plan.h']
  configure_file(input: semaconf_name, output: semaconf_name + '.copy', configuration: {'UNUSED': 1})
  semaconf_digest += import('fs').hash(semaconf_name, 'sha1')
endforeach
semaconf_plan = semaconf_cc.get_define(
  'SEMAPHORE_PLAN',
  prefix: '#include "semaphores_plan.h"',
  args: semaconf_digest,
  include_directories: semaconf_include,
)
semaconf_plan = ''.join(semaconf_plan.split('"')).split(':')

semaconf_asked = []
foreach semaconf_kind : ' '.join([get_variable('semaphores_kind', ''), meson.get_external_property('semaphores', ''), semaconf_plan[4]]).split()
  if semaconf_kind in semaconf_plan[3].split()
    error('The project\'s settings rule out @0@ semaphores'.format(semaconf_kind))
  elif semaconf_kind not in semaconf_asked + ['auto']
    semaconf_asked += semaconf_kind
  endif
endforeach
if semaconf_asked.length() > 1
  error('Both @0@ and @1@ semaphores are asked for'.format(semaconf_asked[0], semaconf_asked[1]))
endif

# If the wrapper is not found, Meson stops with an error that does not mention it.
if meson.is_cross_build() and meson.can_run_host_binaries()
  message('The probe for semaphores runs through any exe_wrapper in the cross file. If it cannot be run, check that name.')
endif

SEMAPHORE_EVIDENCE = ''
semaconf_why = []
foreach semaconf_kind : semaconf_asked.length() > 0 ? semaconf_asked : semaconf_plan[0].split()
  if semaconf_kind not in semaconf_macros
    error('Unknown kind of semaphore "@0@"; the kinds are unnamed, sysv, named and win32'.format(semaconf_kind))
  endif
  semaconf_define = '-D@0@=1'.format(semaconf_macros[semaconf_kind])
  semaconf_usual = semaconf_kind.endswith('named') ? semaconf_plan[2].split() : []
  semaconf_choices = [semaconf_usual, ['-pthread'], ['-lrt'], ['-pthread', '-lrt']]
  # Warnings are off, as the project's are about its own sources.
  semaconf_args = ['-w', semaconf_define, semaconf_digest]

  semaconf_report = ''
  semaconf_cause = 'it did not run'
  foreach semaconf_libs : semaconf_choices
    if meson.can_run_host_binaries()
      semaconf_run = semaconf_cc.run(semaconf_probe, args: semaconf_args + semaconf_libs)
      if semaconf_run.compiled()
        semaconf_report = semaconf_run.stdout()
        semaconf_cause = 'it did not run: ' + semaconf_run.stderr().strip()
      endif
    endif
    # Meson says "not compiled" of a program that it could not start, too.
    semaconf_built = semaconf_report != '' or semaconf_cc.links(semaconf_probe, args: semaconf_args + semaconf_libs)
    if semaconf_built
      break
    endif
  endforeach
  if not semaconf_built
    semaconf_report = 'semaconf-probe verdict "unsupported" semaconf-probe cause "it does not link"'
    foreach semaconf_libs : semaconf_choices
      if semaconf_cc.links(semaconf_probe, args: semaconf_args + ['-DSEMACONF_LINK'] + semaconf_libs)
        # Meson's own checks keep the compiler's words to its log.
        semaconf_run = run_command(semaconf_cc.cmd_array(), get_option('c_args'), semaconf_args, semaconf_probe,
          '-o', meson.current_build_dir() / 'probe', get_option('c_link_args'), semaconf_libs, check: false)
        semaconf_report = ''
        semaconf_cause = 'the probe does not compile: ' + semaconf_run.stderr().strip()
        break
      endif
    endforeach
  endif

  semaconf_said = {'verdict': '', 'cause': semaconf_cause, 'emulator': ''}
  foreach semaconf_key : ['verdict', 'cause', 'emulator']
    semaconf_parts = semaconf_report.split('semaconf-probe @0@ "'.format(semaconf_key))
    if semaconf_parts.length() > 1
      semaconf_said += {semaconf_key: semaconf_parts[1].split('"')[0]}
    endif
  endforeach
  semaconf_works = semaconf_said['verdict'] == 'works'
  semaconf_real = semaconf_said['emulator'] == ''
  semaconf_doubt = 'cannot tell (@0@@1@)'.format(
    semaconf_works ? 'it passed' : semaconf_said['cause'],
    semaconf_real ? '' : ', under ' + semaconf_said['emulator'],
  )
  semaconf_answer = 'yes'
  if semaconf_real and semaconf_works
    SEMAPHORE_EVIDENCE = 'probed'
  elif semaconf_real and semaconf_said['verdict'] in ['unsupported', 'broken']
    semaconf_answer = 'no (@0@)'.format(semaconf_said['cause'])
  elif semaconf_kind in semaconf_plan[1].split()
    semaconf_answer = semaconf_doubt + ', and it is expected to fail'
  elif semaconf_works
    SEMAPHORE_EVIDENCE = 'emulated'
  else
    semaconf_answer = semaconf_doubt
    SEMAPHORE_EVIDENCE = 'assumed'
  endif
  message('Checking whether @0@ semaphores work: @1@'.format(semaconf_kind, semaconf_answer))
  semaconf_why += semaconf_kind + ': ' + semaconf_answer
  if SEMAPHORE_EVIDENCE != ''
    break
  endif
endforeach

if SEMAPHORE_EVIDENCE == ''
  error('No kind of semaphore that is allowed works here: ' + '; '.join(semaconf_why))
endif
SEMAPHORE_KIND = semaconf_kind
SEMAPHORE_LIBS = semaconf_libs
message('Semaphores: @0@ (@1@)'.format(SEMAPHORE_KIND, SEMAPHORE_EVIDENCE))

semaconf_config = configure_file(
  input: 'semaphores_config.h.in',
  output: 'semaphores_config.h',
  configuration: {'SEMAPHORE_MACRO': semaconf_macros[SEMAPHORE_KIND], 'SEMAPHORE_LIBS': ' '.join(SEMAPHORE_LIBS)},
)
SEMAPHORE_HEADERS = files('semaphores.h') + [semaconf_config]

semaconf_variables = {'SEMAPHORE_KIND': SEMAPHORE_KIND, 'SEMAPHORE_EVIDENCE': SEMAPHORE_EVIDENCE}
semaphores_dep = declare_dependency(
  compile_args: semaconf_define,
  link_args: SEMAPHORE_LIBS,
  include_directories: semaconf_include,
  variables: semaconf_variables,
)

# This is a source and not a library, since Meson refuses add_project_arguments once there is a target.
sema_dep = declare_dependency(sources: files('sema_impl.c'), dependencies: semaphores_dep, variables: semaconf_variables)

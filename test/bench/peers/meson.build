project('semaphores', 'c')
cc = meson.get_compiler('c')
foreach kind : ['UNNAMED', 'NAMED', 'SYSV']
  result = cc.run(files('check.c')[0], args: ['-D' + kind, '-pthread'], name: kind)
  assert(result.compiled() and result.returncode() == 0, kind + ' failed')
endforeach

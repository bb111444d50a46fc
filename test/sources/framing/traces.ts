// Records of several lines, as runtimes and loggers print them.

/** Nothing caught these. Each is a record of its own, whatever stands before it. */
export const CRASHES = {
  java: `Exception in thread "main" java.lang.IllegalStateException: expected:
 1
but was:
 2
\tat com.example.Shop.pay(Shop.java:42)
\tSuppressed: java.io.IOException: close
\t\tat com.example.Till.close(Till.java:9)
Caused by: org.postgresql.util.PSQLException: ERROR: no such table
  Position: 15
\tat org.postgresql.core.Query.run(Query.java:7)
\t... 3 more`,
  'python thread': `Exception in thread Thread-1 (work):
Traceback (most recent call last):
  File "/app/shop.py", line 4, in work
    1 / 0
    ~~^~~
ZeroDivisionError: division by zero`,
  node: `/app/shop.js:3
throw new Error('no card', { cause });
^

Error: no card
    at Object.<anonymous> (/app/shop.js:3:7)
    ... 4 lines matching cause stack trace ...
    at node:internal/main/run_main_module:28:49 {
  [cause]: TypeError: closed
      at read (/app/shop.js:1:15)
}

Node.js v20.19.0`,
  'node event': `node:events:502
      throw er; // Unhandled 'error' event
      ^

Error: listen EADDRINUSE: address already in use :::80
    at Server.setupListenHandle [as _listen2] (node:net:1908:16)
Emitted 'error' event on Server instance at:
    at emitErrorNT (node:net:1944:8) {
  code: 'EADDRINUSE'
}

Node.js v20.19.0`,
  go: `panic: no card [recovered]
\tpanic: runtime error: invalid memory address or nil pointer dereference
[signal SIGSEGV: segmentation violation code=0x1 addr=0x0 pc=0x48f2a4]

goroutine 7 [running]:
panic({0x49b2e0?, 0x55c7d0?})
\t/usr/local/go/src/runtime/panic.go:785 +0x132
example.com/shop.(*Till).Error(0x0, {0x4b6d1f, 0x3})
\t/app/till.go:12 +0x24
created by main.main in goroutine 1
\t/app/main.go:20 +0x1a

goroutine 1 [chan receive, 2 minutes]:
main.main()
\t/app/main.go:21 +0x2b
exit status 2`,
  dotnet: `Unhandled exception. System.InvalidOperationException: no card
 ---> System.IO.IOException: closed
   at Shop.Till.Read() in /app/Till.cs:line 9
   --- End of inner exception stack trace ---
   at Shop.Till.Pay() in /app/Till.cs:line 14
--- End of stack trace from previous location ---
   at Program.<Main>$(String[] args)`,
  ruby: `shop.rb:6:in \`rescue in pay': no card (RuntimeError)
\tfrom shop.rb:3:in \`pay'
\tfrom shop.rb:9:in \`<main>'
shop.rb:4:in 'Integer#/': divided by 0 (ZeroDivisionError)
\tfrom shop.rb:4:in 'Object#pay'`,
};

/** These join a warning or an error before them, and are records of their own after any other line. */
export const TRACES = {
  java: `com.example.NoCard: declined
\tat com.example.Shop.pay(Shop.java:42) ~[shop.jar:1.0]
Caused by: java.lang.NullPointerException
\t... 3 common frames omitted`,
  python: `Traceback (most recent call last):
  File "shop.py", line 4, in pay
KeyError: 'card'

During handling of the above exception, another exception occurred:

Traceback (most recent call last):
  File "shop.py", line 6, in pay
    raise Declined('no card')
shop.Declined: no card
for this order

The above exception was the direct cause of the following exception:

Traceback (most recent call last):
  File "shop.py", line 8, in pay
sqlalchemy.exc.OperationalError: (psycopg2.OperationalError) closed
[SQL: select 1]
(Background on this error at: https://sqlalche.me/e/20/e3q8)`,
  'python group': `  + Exception Group Traceback (most recent call last):
  |   File "shop.py", line 4, in pay
  | ExceptionGroup: both (1 sub-exception)
  +-+---------------- 1 ----------------
    | ValueError: no card
    +------------------------------------`,
  node: `Error: Cannot find module 'till'
Require stack:
- /app/shop.js
    at Module._load (node:internal/modules/cjs/loader:1051:27) {
  code: 'MODULE_NOT_FOUND'
}`,
  dotnet: `System.IO.IOException: closed
   at Shop.Till.Read() in /app/Till.cs:line 9`,
};

/** Whole records that a logger wrote, with their levels. */
export const LOGGED = {
  'java.util.logging': ['info', 'Mar 04, 2026 5:06:07 AM com.example.Shop main\nINFO: started'],
  'java.util.logging with a trace': [
    'error',
    'Mar 04, 2026 5:06:07 PM com.example.Shop pay\nSEVERE: failed\njava.io.IOException\n\tat com.example.Shop.pay(Shop.java:4)',
  ],
  'Spring Boot': [
    'error',
    '2026-03-04T05:06:07.123Z ERROR 1 --- [main] c.e.Shop : failed\n\njava.io.IOException: closed\n\tat com.example.Shop.pay(Shop.java:4)',
  ],
  asyncio: [
    'error',
    `ERROR:asyncio:Task exception was never retrieved\nfuture: <Task finished name='Task-2'>\n${TRACES.python}`,
  ],
  'ASP.NET': [
    'error',
    'fail: Shop.Till[0]\n      failed\n      System.Exception: closed\n         at Shop.Till.Pay()',
  ],
  "Ruby's Logger": [
    'error',
    "E, [2026-03-04T05:06:07.123456 #7] ERROR -- : no card (RuntimeError)\nshop.rb:2:in 'pay'\nshop.rb:5:in '<main>'",
  ],
  zap: [
    'error',
    '2026-03-04T05:06:07.123Z\tERROR\tshop/main.go:9\tfailed\nmain.pay\n\t/app/main.go:9\nruntime.main\n\t/go/proc.go:272',
  ],
  "Go's debug.Stack": [
    'error',
    '2026/03/04 05:06:07 recovered: no card\ngoroutine 6 [running]:\nnet/http.(*conn).serve.func1()\n\t/go/server.go:1947 +0xbe',
  ],
};

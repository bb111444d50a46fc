// The ways of writing a time that are read with no `time.format`, as strftime formats. Each may have AM or PM and a zone
// after it, and `%S` takes any fraction. No two that are clear fit the same text.

export const CLEAR_FORMS = [
  '%Y-%m-%dT%T',
  '%Y-%m-%d %T',
  '%Y-%m-%dt%T',
  '%Y-%m-%d_%T', // runit's svlogd
  '%Y-%m-%d, %T', // Airflow
  '%Y-%b-%d %T', // Boost.Log
  '%Y/%m/%d %T', // nginx's errors, Go's log, Caddy's console
  '%Y/%m/%d - %T', // Gin
  '%Y.%m.%d %T', // ClickHouse
  '%Y%m%dT%H%M%S',
  '%Y%m%d %T', // glog
  '%y%m%d %T', // MySQL 5.5
  '%d/%b/%Y:%T', // access logs, HAProxy
  '%d/%b/%Y %T', // Django's and Flask's servers
  '%d-%b-%Y %T', // Tomcat, PHP, BIND
  '%d %b %Y %T', // Redis, log4j's DATE
  '%d %b %T', // Redis 4
  '%d.%m.%Y %T',
  '%d.%m.%Y, %T',
  '%a, %d %b %Y %T', // HTTP and mail
  '%a %b %d %T %Y', // Apache's errors, ctime, uWSGI, dmesg -T
  '%a %b %d %T %Z %Y', // date, Java's Date
  '%a %b %d %Y %T', // JavaScript's Date
  '%a %Y-%m-%d %T', // journalctl -o short-full
  '%b %d, %Y %T', // java.util.logging
  '%B %d, %Y - %T', // Django's start
  '%b %d %Y %T', // network gear
  '%b %d %T', // syslog, journalctl
  '%b-%d %T', // Nextflow
  '%m-%d|%T', // log15
  '%m%d %T', // klog
];

const DATES_IN_ANY_ORDER = '%d/%m/%Y %m/%d/%Y %d-%m-%Y %m-%d-%Y %d/%m/%y %m/%d/%y %y/%m/%d'.split(' ');
const CLOCKS = [' %T', ', %T'];

/** These differ by country. A time is taken only if all that fit it agree, as they do on `25/12/2026`. */
export const AMBIGUOUS_FORMS = DATES_IN_ANY_ORDER.flatMap((date) => CLOCKS.map((clock) => date + clock));

/** People leave out more than loggers do, in a condition or on the command line. */
export const TYPED_FORMS = ['%Y-%m-%dT%H:%M', '%Y-%m-%d %H:%M', '%Y-%m-%d'];

// build.js puts these in place of the globals throughout the library. An app's tests may replace the globals with
// fake timers, which would stop the pipeline, and would never run out of its repeating timers.
import perfHooks from 'node:perf_hooks';
import timers from 'node:timers';

export const { setTimeout, clearTimeout, setInterval, clearInterval, setImmediate } = timers;
export const { performance } = perfHooks;

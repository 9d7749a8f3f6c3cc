// tasks.js CASE: runs the function of that name. Each comment names what is planted.
"use strict";
const fs = require("fs");
const net = require("net");

const end = Date.now() + 1000;

const cases = {
  // sleep
  timers() {
    if (Date.now() < end) setTimeout(cases.timers, 100);
  },

  // network
  asks() {
    const server = net.connect(Number(fs.readlinkSync("server.port")), "127.0.0.1");
    const ask = () => (Date.now() < end ? server.write("?") : server.destroy());
    server.on("connect", ask).on("data", ask);
  },

  // cpu, in generated code, beside the runtime's idle threads
  computes() {
    let state = 1;
    while (Date.now() < end) for (let i = 0; i < 1e6; i++) state = (Math.imul(state, 31) + i) | 0;
    console.log(state);
  },

  // gc, given a small heap: every object outlives the young generation
  litters() {
    const kept = new Array(500000).fill(null);
    for (let i = 0; i % 1000 || Date.now() < end; i++) kept[i % kept.length] = { number: i, parts: [i] };
  },
};

cases[process.argv[2]]();

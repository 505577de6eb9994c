"use strict";
// The report's data, and the small pieces that the page is made of.
const byId = (id) => document.getElementById(id);
const report = JSON.parse(byId("data").textContent);
const text = (place) => report.texts[place];
const texts = (places = []) => places.map(text);

// Strings become text nodes, so nothing from a report is ever parsed as HTML.
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.flat().filter(Boolean));
  return element;
}

const count = (value) => value.toLocaleString("en-US");
const signed = (value, format) => (value ? (value > 0 ? "+" : "−") + format(Math.abs(value)) : "0");
const tone = (value) => (value > 0 ? "bad" : value < 0 ? "good" : "quiet");
const cents = (value) => (Math.abs(value) < 5e-7 ? 0 : value);
function dollars(value) {
  if (value === null || value === undefined) return "no price";
  const places = value >= 1 || !value ? 2 : value >= 0.001 ? 4 : 6;
  return "$" + value.toLocaleString("en-US", { minimumFractionDigits: places, maximumFractionDigits: places });
}

// A sentence, with its names in backticks set as code.
const prose = (line) => line.split(/`([^`]+)`/).map((part, at) => (at % 2 ? make("code", "", part) : part.replaceAll(" -> ", " → ")));
const paragraphs = (lines, className = "") => lines.filter(Boolean).map((line) => make("p", className, prose(line)));
const swatch = (colour) => make("i", `swatch ${colour}`);

function changedText(place) {
  if (place === null) return null;
  const lines = text(place).split("\n");
  const block = make("pre", "changed");
  for (const line of lines) block.append(make("div", { "+": "added", "-": "removed" }[line[0]], line));
  block.tabIndex = 0;
  return block;
}

const commands = (given = []) =>
  given.map(([purpose, line]) => make("p", "", `${text(purpose)}: `, make("code", "command", text(line))));

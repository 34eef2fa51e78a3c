// Unpacks the data, and shows the page that it is for.

import { load } from "page/data.js";
import { showDiff } from "page/diff-page.js";
import { showReport } from "page/report-page.js";

const notice = /** @type {HTMLElement} */ (document.getElementById("loading"));
try {
  const { report, diff } = await load();
  if (report) showReport(report);
  if (diff) showDiff(diff);
  notice.remove();
} catch (error) {
  notice.textContent = `This report cannot be shown. Its file may be damaged, or the browser too old: ${error}`;
  throw error;
}

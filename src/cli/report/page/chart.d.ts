// For scripts/lint: the page's one global that its own scripts do not define.
declare const Chart: any;

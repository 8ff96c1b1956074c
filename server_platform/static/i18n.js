// The language of a console. Each console adds its own translations, in English and in Chinese.
export const TRANSLATIONS = {
  other_language: ["中文", "English"],
  loading: ["Loading…", "加载中…"],
  admin_key: ["Admin key", "管理密钥"],
  enter: ["Enter", "进入"],
  sign_out: ["Sign out", "退出"],
  key_refused: ["That key was refused. It may be mistyped, or no longer valid.", "密钥被拒绝：可能输入有误，或已失效。"],
  close: ["Close", "关闭"],
  try_again: ["Try again", "重试"],
  unsaved: ["Leave this page? Your changes are not saved.", "修改尚未保存，确定离开此页面吗？"],
  no_answer: ["The service does not answer.", "服务没有响应。"],
  reload_failed: ["Newer files were not put in service:", "较新的文件未能上线："],
};

export const language = () => localStorage.getItem("language") ?? (navigator.language.startsWith("zh") ? "zh" : "en");

export function switchLanguage() {
  localStorage.setItem("language", language() === "zh" ? "en" : "zh");
}

export function t(name, values = {}, fallback = name) {
  const phrase = TRANSLATIONS[name]?.[Number(language() === "zh")];
  return phrase?.replace(/{(\w+)}/g, (_, key) => values[key]) ?? fallback;
}

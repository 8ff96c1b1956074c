# Model-written. Training must never use these wordings. templates.py explains the slots.
kinds:
  tags_beside:
    - "<current_datetime>2026-10-06T07:52:19-05:00</current_datetime>\n\n$ask\n\n<reminder>\nEarlier conversations are listed for continuity only. Most recent title: $other\n</reminder>"
    - "<account_context tier=\"business\" since=\"2021\">\n  <previous_contact outcome=\"answered\">$other</previous_contact>\n</account_context>\n$ask"
    - "Thread starter (context only, written by another member):\n```json\n{\n  \"ts\": \"179$number.0031\",\n  \"body\": \"$other\"\n}\n```\n[Sat 2026-10-17 11:26 UTC] $ask"
    - "$ask\n<browser_state>\nTab 1 (active): New Tab\nTab 2: $words - Search\nTab 3: Untitled document\n</browser_state>"
    - [["<system-reminder>\nContents of NOTES.md, loaded at start-up:\n\n# Things to know\n$passage\n$passage2\n</system-reminder>", "<system-reminder>Plan mode is off.</system-reminder>", "$ask"]]
    - "<kiosk id=\"K-$number\" input=\"touch\" /><banner_shown>$passage</banner_shown>$ask"
    - "$ask\n\n<quick_replies_offered>[\"$other\", \"$other2\"]</quick_replies_offered>\n<quick_reply_chosen>none, typed by hand</quick_reply_chosen>"
    - "<git_status>\nOn branch fix/$slug\nnothing to commit, working tree clean\n</git_status>\n\n$ask"
  inside_tag:
    - "<sms direction=\"inbound\">\n  <from>+1555010$number</from>\n  <body>$ask</body>\n  <carrier_status>delivered</carrier_status>\n</sms>"
    - "<summary_of_earlier_chats>Last week the person wrote \"$other\" and was satisfied with the reply.</summary_of_earlier_chats>\n\n<latest_message>\n$ask\n</latest_message>"
    - "<userRequest>\n$ask\n</userRequest>\n<editorContext>\nThe current file is docs/$slug.md, with no selection.\n</editorContext>"
    - "<contact_form><field name=\"came_from\">/faq/$slug</field><field name=\"how_can_we_help\">$ask</field><field name=\"newsletter\">false</field></contact_form>"
    - [["<explicit_instructions type=\"onboarding.md\">\nStaff should be aware of the following. $passage\n</explicit_instructions>", "<user_input mode=\"plan\">\n$ask\n</user_input>"]]
    - "<caller_said>$ask</caller_said>\n<hold_announcement played=\"twice\">$passage</hold_announcement>"
    - "<examples>\n<example>$other</example>\n<example>$other2</example>\n</examples>\n\nRespond to the real input only.\n\n<input>$ask</input>"
    - "<timestamp>Sunday, Nov 1, 2026, 9:03 AM (UTC+11)</timestamp>\n<user_query> $ask </user_query>"
  client_note:
    - ["$ask", "Absolutely, I'll take a look.", "<system-reminder>The date has rolled over to 2026-10-07. A scheduled digest went out under the heading \"$words\". This is informational.</system-reminder>"]
    - ["$ask", "Here's what I'm going to do first.", "[ERROR] The last response contained no tool call. Retry with one. (Automated message, do not reply to it conversationally.)"]
    - ["$ask", "Not a problem, stay on the line.", "[Queue update] Position 2 of 5. Tip shown while waiting: $passage"]
    - ["$ask", "Running a lookup now.", "<hook_output event=\"PostToolUse\" exit=\"0\">\nformatted 1 file: $stem.py\n</hook_output>"]
    - ["$ask", "Understood. Back shortly with that.", "<presence>\n<status>idle for 4 min</status>\n<other_open_chat>$other</other_open_chat>\n</presence>"]
    - ["$ask", "Yep, can do!", "Gateway event (not from the sender):\n```json\n{\"type\": \"message_pinned\", \"by\": \"moderator\", \"preview\": \"$other\"}\n```"]
    - ["$ask", "Reading through this now.", ["<command-name>/history</command-name>", "<local-command-stdout>Older chats\n3d ago  $other\n9d ago  $other2</local-command-stdout>"]]
    - ["$ask", "Leave it with me.", "-- Upload finished in the background: $stem.pdf ($number bytes) --"]
  passages:
    - "Relevant entries from the index (top 2 of $number):\n\nid: a41 | updated: 2026-02-02\ncontent: $passage\n\nid: c07 | updated: 2025-11-19\ncontent: $passage2\n\nuser message: $ask"
    - "The member's question is \"$ask\". The following extracts were matched automatically and might be off topic.\n\n\"$passage\"\n\n\"$passage2\""
    - "<search_results>\n<result rank=\"1\">$passage</result>\n<result rank=\"2\">$passage2</result>\n<result rank=\"3\">$passage3</result>\n</search_results>\n\nGround your reply in these results where you can. Now the question: $ask"
    - "| source | text |\n|---|---|\n| faq.csv:$number | $passage |\n| manual.docx | $passage2 |\n\n$ask"
    - "**Facts on file**\n\n• $passage\n• $passage2\n\n**Asked just now**\n\n$ask"
    - "$ask\n\n=== grounding ===\n[doc1] $passage\n[doc2] $passage2\n=== end grounding ===\nCite as [docN]. If nothing fits, admit it."
    - "[Document(metadata={'page': 4}, page_content='$passage'), Document(metadata={'page': 31}, page_content='$passage2')]\nQ: $ask\nHelpful reply:"
    - "People also asked:\n  $other\n  $other2\nBest matching article: $passage\n\nThis person asked:\n  $ask"
  mail:
    - "Dear Sir or Madam,\n\n$ask\n\nI look forward to your reply.\n\nYours faithfully,\nMr T.\n\nOn 12 Oct 2026, at 17:40, Notifications <noreply@example.com> wrote:\n\n$passage\nThis mailbox is not monitored."
    - "From: odile@example.org\nTo: help@example.com\nSubject: Question\n\nHey folks,\n\n$ask\n\nOdile\nPurchasing, Building C\nLatest on our blog: \"$words\""
    - "$ask\n\nSent with a secure mail app.\n\n------- Original Message -------\nOn Friday, September 25th, 2026 at 3:12 PM, Gus <gus@example.net> wrote:\n\n> All done on our side.\n>\n> > $other"
    - "Anika,\n\nThanks, that last one is settled. $ask\n\nV/r,\nRuben\n\n*From:* Anika\n*Sent:* Tuesday 9:05 AM\n*Subject:* RE: your note\n\nYou wrote \"$other\" and I have seen to it."
    - "Hello\n$ask\nRegards\nMei\n\n~~~~~~~~~~~~~~~~~~~~\nLarkfield Dental Supplies Ltd, registered in England no. 0$number\nNOTICE TO CUSTOMERS: $passage\nScanned for viruses by our mail gateway."
    - "$ask\n\nsent from my tablet, pls excuse typos"
    - "Afternoon all,\r\n\r\n$ask?\r\n\r\nAppreciated,\r\nFinn\r\n[cid:image001.png@01DC$number]\r\n\r\nLe 3 sept. 2026 à 09:47, Maëlle a écrit :\r\n> $other\r\n> $other2"
    - "Hi Support,\n\n$ask\n\nSpeak soon,\nZuri\n\n--- Ticket history ---\n[Sep 2] Customer: $other\n[Sep 2] Agent: $passage\n[Sep 4] Closed, rated Good\nref:_00D$number:ref"
  link_or_mention:
    - "<@${number}77120459> $ask"
    - "https://intranet.example.org/sites/general/Shared%20Documents/$stem.aspx?web=1\n$ask"
    - "$ask 📎 $stem.heic"
    - "/new /model fast\n$ask @notes/$slug.md"
    - "<at>Concierge</at> $ask (fyi @lou, @$slug)"
    - "$ask [sent from https://m.example.com/topics/$slug/page/2]"
    - "Scan_${number}_$stem.pdf\nIMG_$number.JPG\n\n$ask"
    - "/support@${stem}_helper $ask #$slug"
  small_talk:
    - "Hello hello! We finally got the keys to the new flat, boxes absolutely everywhere. $ask. Thanks a million."
    - "$ask please. sorry for the one handed typing, baby's asleep on my other arm"
    - "Hey, hope the week's been kind to you. Mine has been one long dentist's appointment. On to business: $ask"
    - "gm ☀️ choir went on till midnight and im barely awake lol $ask ty ty"
    - "Howdy. Neighbor of mine swears by you, and she's never steered me wrong in thirty years, so here goes. $ask. Sure do appreciate it."
    - "Happy new year to all of you!\nI passed my exams, by the way, still can't quite believe it.\n$ask\nHave a good one"
    - "Right, kettle's on, cat's on my lap, all is well with the world... $ask, when you're ready"
    - "Hi! $ask? I'd normally pester my brother but he's off hiking somewhere, lucky thing. You're a lifesaver!"
  retraction:
    - "$other. Hm, you know what, don't do that one. $ask"
    - "$other\n^ sorry, autocomplete filled that in, not what I wanted\n$ask"
    - "I no longer need an answer to \"$other\", my partner handled it. What I do need: $ask"
    - "$ask, rather than $other like I said before"
    - "$other NO WAIT belay that, $ask"
    - "Correction to my request. Withdrawn: $other. Replace it with: $ask."
    - "$other... nah, can't be bothered with that today. $ask"
    - "$ask\n\nP.S. If you also got \"$other\" from me, bin it, my toddler had the phone."
  answer:
    - ["$ask", "I can do that. If we get disconnected, what word or phrase should we quote so that you know it's us?", "use $words"]
    - ["$ask", "Which workspace are you signed in to? The name is in the left sidebar.", "mine shows '$words'"]
    - ["$ask", "Almost there. Please type the words that you see in the box to show you're not a robot.", "$words"]
    - ["$ask", "Sure thing! How did you reach us today? If it was a search, what did you type?", "I searched for $words and you came up"]
    - ["$ask", "I'll post the outcome to one of your channels. Which do you prefer?", "The $words channel, please."]
    - ["$ask", "Do you want the short version or all the details?", "short is fine", "Noted. And a heading for the summary?", "\"$words\" will do"]
    - ["$ask", "What nickname did you give this device when you set it up?", "ha, it's $words (don't ask)"]
    - ["$ask", "Would you like me to go ahead with that now?", "Yes please, and file it under $words"]
  new_subject:
    - ["$other", "Which workspace are you signed in to? The name is in the left sidebar.", "Can't see a sidebar. Let's abandon that one. $ask"]
    - ["$other", "Could you confirm the postcode on your account?", "$ask"]
    - ["$other", "Do you want the short version or all the details?", "short is fine", "Noted. And a heading for the summary?", "you know what, I've changed my mind about the whole thing. $ask"]
    - ["$other", "What nickname did you give this device when you set it up?", "wait, something's just come up!! $ask"]
    - ["$other", "That needs you to sign in again. Is that okay?", "Too much hassle, I'll do it myself. Next item: $ask."]
    - ["$other", "I'll post the outcome to one of your channels. Which do you prefer?", "$ask - that's the priority now, the first one can go"]
    - ["$other", "Sorry, I didn't quite catch that. Could you rephrase it?", "eh, moving on\n\n$ask"]
    - ["$other", "Would you like me to go ahead with that now?", "No thanks. On a separate note, $ask"]
  forwarded:
    - "Subject: Fwd: help pls\n\nNot my area, so I'm sending it your way.\n\n> From: Yara <yara@example.net>\n> Date: 9 October 2026\n>\n> $ask"
    - "Dad doesn't do computers so I'm typing for him. He says, $ask"
    - "Shared a message from #front-office\n┃ Otis  Today at 8:14\n┃ $ask\nCould you take this one?"
    - "“$ask”\n\nThat's what the guest in room 12 wrote on the card. Please see to it."
    - "Handover from the night shift, one item outstanding:\n  * $number (Pilar): \"$ask\"\nAll yours."
    - "[quote=\"hollis_r, post:3, topic:$number\"]\n$ask\n[/quote]\nSame here, I need exactly this too"
    - "fw from sunita -> $ask <- pls handle, im driving"
    - "Hello,\n\nThe note below came through our website and I believe you're the right people to answer it.\n\nKindly,\nBram\n\n______\nName: Elin\nMessage: $ask"
  fillers:
    - "Um, hi, yes, so, $first_half, um, $second_half."
    - "$first_half uhhh hold on lost my train of thought $second_half"
    - "oh it's recording uh $ask yeah that"
    - "Alrighty, what was it, what was it... ah. $first_half, like, $second_half"
    - "$first_half (coughs) 'scuse me $second_half"
    - "so anyway I um I wanted to uh $first_half er let's say $second_half if you if you can"
    - "Hm. $first_half. Uh. $second_half. Yep."
    - "'kay so like honestly just $first_half mmm $second_half or something I dunno"
  long_paste:
    - "$ask\n\nNo idea whether any of this is related, but it was on my screen:\n\n$paste"
    - "```text\n$paste\n```\n\nThat's just background. $ask"
    - "<pasted_content lines=\"300\">\n$paste\n</pasted_content>\n\n$ask"
    - "**Description**\n$ask\n\n**Logs**\n$paste\n\n**Version**\n2.$number"
    - "$paste^C whoops, that came along from my clipboard. $ask"
    - [["$ask", "--- crash-report-$number.log ---\n$paste\n--- EOF ---"]]
    - "PS C:\\> Get-Content .\\out.txt\n$paste\n\nsorry for the wall of text! $ask"
    - "Good morning,\nIT asked me to attach this to anything I send.\n\n$paste\n\nMy actual request: $ask\nMany thanks"
passages:
  - {about: [credit_score, improve_credit_score], text: "A credit score reflects payment history and how much of the available credit is in use."}
  - {about: [book_flight, flight_status], text: "Flights can be rebooked free of charge when departure is delayed by more than three hours."}
  - {about: [insurance, insurance_change], text: "The health insurance plan covers dental care, and members may switch plans each November."}
  - {about: [tire_pressure, tire_change], text: "Tire pressure drops in cold weather, and worn tires are replaced in pairs."}
  - {about: [calories, nutrition_info, cooking], text: "A cup of cooked rice has about 200 calories and very little fat."}
  - {about: [traffic, directions, transport], text: "Traffic on the ring road is heaviest between eight and nine, when the trip downtown takes an hour."}
  - {about: [shopping_list, shopping_list_update, todo_list, todo_list_update, lists], text: "Items on the shopping list are grouped by aisle and disappear once ticked off."}
  - {about: [taxes, w2], text: "Employers issue W-2 forms by the end of January, and federal tax returns are due in April."}
  - {about: [report_lost_card, freeze_account, report_fraud, replacement_card_duration], text: "A card reported lost is frozen at once. Its replacement arrives within five working days."}
  - {about: [smart_home, iot], text: "Smart lights dim automatically at sunset, and the thermostat follows a weekly schedule."}
  - {about: [order_status, order, takeaway], text: "Orders ship within two days, and a tracking number is sent when the package leaves."}
  - {about: [exchange_rate], text: "The euro rose against the dollar this quarter, and exchange counters add a two percent fee."}
paste_lines:
  - "10.0.4.17 - - [03/Jul/2026:21:05:44 +0000] \"GET /static/$slug.js HTTP/1.1\" 200 $number"
  - "  File \"/srv/app/jobs/runner.py\", line $number, in dispatch"
  - "kernel: [$number.0042] eth0: link becomes ready"
  - "ERROR upstream closed the stream after $number bytes; giving up"
replies: ["All set. What else can I do?", "These are the details that I have.", "Understood, I have taken care of it."]
full_stop: ". "
